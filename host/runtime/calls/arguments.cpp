#include "runtime/calls/arguments.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <variant>
#include <vector>

#include "arrayjit/error.hpp"
#include "core/layout.hpp"
#include "core/memory.hpp"
#include "core/nearest.hpp"
#include "core/text.hpp"
#include "core/types.hpp"

namespace arrayjit::runtime {
namespace {

using Kind = Parameter::Kind;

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

Array allocated(std::shared_ptr<void> (*allocator)(std::size_t), std::string_view name, DType type,
                const Shape& shape) {
  const std::size_t bytes = byte_size(type, shape);
  try {
    std::shared_ptr<void> memory = allocator(bytes);
    void* const data = memory.get();
    return {type, shape, {}, data, std::move(memory)};
  } catch (const Error& error) {
    throw Error(fmt::format("cannot allocate {} for {}: {}", describe_bytes(bytes), describe_named(name, type, shape),
                            error.what()));
  }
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
    if (parameter.kind == Kind::out) continue;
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

std::string describe_named(std::string_view name, DType type, const Shape& shape) {
  return name.empty() ? describe(type, shape) : fmt::format("'{}' ({})", name, describe(type, shape));
}

Array new_array(std::string_view name, DType type, const Shape& shape) {
  return allocated(allocate_zeroed, name, type, shape);
}

Array new_result(std::string_view name, DType type, const Shape& shape) {
  return allocated(allocate, name, type, shape);
}

Array copy_of(std::string_view name, const Array& array) {
  Array copy = new_result(name, array.dtype(), array.shape());
  copy.assign(array);
  return copy;
}

Array dense_argument(std::string_view name, const Array& array) {
  return array.is_dense() ? array : copy_of(name, array);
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
  return array.dtype() == type ? copy_of(name, array) : converted(name, array, type);
}

std::int64_t integer_argument(std::string_view name, const Argument& argument) {
  const Array& array = argument.array();
  if (array.dtype() == DType::i64 && array.shape().empty() && array.is_dense()) {
    return array.values<const std::int64_t>()[0];
  }
  return scalar_argument(name, argument, DType::i64).values<std::int64_t>()[0];
}

std::vector<std::int64_t> given_indices(const language::Program& program, const Arguments& arguments) {
  std::vector<std::int64_t> values;
  values.reserve(program.run_indices.size());
  for (const language::Index& index : program.run_indices) {
    const auto given = arguments.find(index.name);
    values.push_back(given == arguments.end() ? unset_index : integer_argument(index.name, given->second));
  }
  return values;
}

namespace {

/// In the declared type and layout.
Array private_copy(const language::ArrayDecl& declared, const Array& array) {
  const Array stored = declared.layout ? span_of(array) : array;
  const auto copy =
      std::make_shared<const Array>(array.dtype() == declared.type ? copy_of(declared.name, stored)
                                                                   : converted(declared.name, stored, declared.type));
  if (!declared.layout) return *copy;
  const char* first = static_cast<const char*>(copy->data()) + declared.layout->offset * size_of(declared.type);
  return {declared.type, array.shape(), array.strides(), first, copy};
}

}  // namespace

Inputs::Inputs(const language::Checked& checked, const Arguments& arguments) : arrays_(checked.program.arrays.size()) {
  const std::span<const language::ArrayDecl> declared(checked.program.arrays);
  for (std::size_t i = 0; i < declared.size(); ++i) {
    if (declared[i].role != language::Role::in && declared[i].role != language::Role::inout) continue;
    arrays_[i] = find_or_make(checked, static_cast<language::ArrayId>(i), arguments);
  }
  for (std::size_t updated = 0; updated < declared.size(); ++updated) {
    if (declared[updated].role != language::Role::inout) continue;
    for (std::size_t other = 0; other < declared.size(); ++other) {
      if (declared[other].role == language::Role::in && may_overlap(*arrays_[updated], *arrays_[other])) {
        arrays_[other] = keep(private_copy(declared[other], *arrays_[other]));
      }
      if (declared[other].role == language::Role::inout && declared[updated].name < declared[other].name &&
          share_elements(*arrays_[updated], *arrays_[other])) {
        throw Error(fmt::format("'{}' and '{}' are both updated in place, but share memory", declared[updated].name,
                                declared[other].name));
      }
    }
  }
}

const Array* Inputs::find_or_make(const language::Checked& checked, language::ArrayId id, const Arguments& arguments) {
  const language::ArrayDecl& declared = checked.program.arrays[id];
  const auto given = arguments.find(declared.name);
  if (given == arguments.end()) {
    // Only the checked program says which gradients a vjp takes.
    if (!checked.defaults.contains(id) || !declared.shape.empty())
      throw Error(fmt::format("no value was given for the input '{}'", declared.name));
    return keep(default_argument(checked, id));
  }
  const Argument& argument = given->second;
  const Array& array = argument.array();
  if (declared.role == language::Role::inout && !argument.is_number()) {
    check_updatable(declared, array);
    return &array;
  }
  if (declared.shape.empty()) return keep(scalar_argument(declared.name, argument, declared.type));
  return array.dtype() == declared.type ? &array : keep(private_copy(declared, array));
}

}  // namespace arrayjit::runtime
