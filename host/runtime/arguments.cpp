#include "runtime/arguments.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <variant>
#include <vector>

#include "arrayjit/error.hpp"
#include "core/layout.hpp"
#include "core/nearest.hpp"
#include "core/types.hpp"

namespace arrayjit::runtime {
namespace {

using Kind = Parameter::Kind;

Array copy_of(const Array& array) {
  Array copy(array.dtype(), array.shape());
  copy.assign(array);
  return copy;
}

void check_updatable(const language::ArrayDecl& declared, const Array& array) {
  const auto refuse = [&](std::string_view cause) {
    throw Error(fmt::format("'{}' is an inout, so it is updated in place, but {}", declared.name, cause));
  };
  if (array.dtype() != declared.type) {
    refuse(fmt::format("its array is {}, not {}", name_of(array.dtype()), name_of(declared.type)));
  }
  if (!array.is_writable()) refuse("its array is read-only");
  if (repeats_elements(array)) refuse("its strides put two of its elements in one place");
}

Array input_array(const language::Checked& checked, language::ArrayId id, const Arguments& arguments) {
  const language::ArrayDecl& declared = checked.program.arrays[id];
  const auto given = arguments.find(declared.name);
  if (given == arguments.end()) return default_argument(checked, id);
  const Argument& argument = given->second;
  if (declared.role == language::Role::inout && !argument.is_number()) {
    check_updatable(declared, argument.array());
    return argument.array();
  }
  if (declared.shape.empty()) return scalar_argument(declared.name, argument, declared.type);
  return converted(declared.name, argument.array(), declared.type);
}

}  // namespace

const Parameter& find_parameter(std::span<const Parameter> parameters, std::string_view name) {
  for (const Parameter& parameter : parameters) {
    if (parameter.name == name) return parameter;
  }
  std::vector<std::string> known;
  for (const Parameter& parameter : parameters) known.push_back(parameter.name);
  throw Error(fmt::format("the program declares no '{}'{}", name, did_you_mean(name, known)));
}

language::Signature signature_of(std::span<const Parameter> parameters, const Arguments& arguments) {
  language::Signature signature;
  for (const auto& [name, argument] : arguments) {
    const Parameter& parameter = find_parameter(parameters, name);
    const Array& array = argument.array();
    if (parameter.kind == Kind::out) throw Error(fmt::format("'{}' is an out, so it cannot be given a value", name));
    if (parameter.kind == Kind::size) {
      signature.sizes.emplace(name, integer_argument(name, argument));
    } else if (parameter.kind != Kind::index && !(parameter.rank == 0 && array.shape().empty())) {
      // Declared scalars are left out, so that giving one in place of its default does not compile again.
      signature.inputs.emplace(name, language::Signature::Data{parameter.type.value_or(array.dtype()), array.shape()});
    }
  }
  return signature;
}

void require_inputs(std::span<const Parameter> parameters, const Arguments& arguments) {
  std::vector<std::string_view> missing;
  for (const Parameter& parameter : parameters) {
    const bool is_input = parameter.kind == Kind::in || parameter.kind == Kind::inout;
    if (is_input && !parameter.has_default && !arguments.contains(parameter.name)) missing.push_back(parameter.name);
  }
  if (missing.empty()) return;
  throw Error(fmt::format("no value was given for the input{} '{}'", missing.size() > 1 ? "s" : "",
                          fmt::join(missing, "', '")));
}

Array converted(std::string_view name, const Array& array, DType type) {
  try {
    return convert(array, type);
  } catch (const Error& error) {
    throw Error(fmt::format("'{}': {}", name, error.what()));
  }
}

Array default_argument(const language::Checked& checked, language::ArrayId scalar) {
  const language::ArrayDecl& declared = checked.program.arrays[scalar];
  const Argument number = std::visit([](auto value) { return Argument(value); }, checked.defaults.at(scalar));
  return scalar_argument(declared.name, number, declared.type);
}

Array scalar_argument(std::string_view name, const Argument& argument, DType type) {
  const Array& array = argument.array();
  if (!array.shape().empty()) {
    throw Error(fmt::format("'{}' takes one number, but was given {}", name, describe(array.dtype(), array.shape())));
  }
  return array.dtype() == type ? copy_of(array) : converted(name, array, type);
}

std::int64_t integer_argument(std::string_view name, const Argument& argument) {
  return scalar_argument(name, argument, DType::i64).values<std::int64_t>()[0];
}

std::map<std::string, Array> input_arrays(const language::Checked& checked, const Arguments& arguments) {
  const language::Program& program = checked.program;
  std::map<std::string, Array> updated;
  std::map<std::string, Array> read;
  for (const language::ArrayId id : program.arrays.ids()) {
    const language::ArrayDecl& declared = program.arrays[id];
    if (declared.role == language::Role::in) read.emplace(declared.name, input_array(checked, id, arguments));
    if (declared.role == language::Role::inout) updated.emplace(declared.name, input_array(checked, id, arguments));
  }
  for (const auto& [name, array] : updated) {
    for (const auto& [other_name, other] : updated) {
      if (name < other_name && share_elements(array, other)) {
        throw Error(fmt::format("'{}' and '{}' are both updated in place, but share memory", name, other_name));
      }
    }
    for (auto& [other_name, other] : read) {
      if (may_overlap(array, other)) other = copy_of(other);
    }
  }
  read.merge(updated);
  return read;
}

}  // namespace arrayjit::runtime
