#include "runtime/calls/outputs.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>
#include <vector>

#include "arrayjit/error.hpp"
#include "core/layout.hpp"
#include "core/types.hpp"
#include "runtime/calls/arguments.hpp"

namespace arrayjit::runtime {
namespace {

void check_fillable(const language::ArrayDecl& declared, const Argument& given, const Results& others) {
  const auto refuse = [&](std::string_view cause) {
    throw Error(fmt::format("'{}' is an out, so it is written into what is given, but {}", declared.name, cause));
  };
  const Array& array = given.array();
  if (given.is_number()) refuse("that is a number");
  if (array.dtype() != declared.type || array.shape() != declared.shape) {
    refuse(fmt::format("its array is {}, not {}", describe(array.dtype(), array.shape()),
                       describe(declared.type, declared.shape)));
  }
  if (!array.is_writable()) refuse("its array is read-only");
  if (repeats_elements(array)) refuse("its strides put two of its elements in one place");
  for (const auto& [name, other] : others) {
    if (share_elements(array, other)) refuse(fmt::format("its array shares memory with '{}'", name));
  }
}

}  // namespace

Outputs::Outputs(const language::Program& program, const Arguments& arguments, std::span<const Array*> arrays) {
  std::vector<std::size_t> given;
  std::size_t i = 0;
  for (const language::ArrayDecl& declared : program.arrays) {
    if (declared.role == language::Role::inout) results_.emplace(declared.name, *arrays[i]);
    if (declared.role == language::Role::out && arguments.contains(declared.name)) {
      given.push_back(i);
    } else if (declared.role == language::Role::out) {
      arrays[i] =
          &results_.emplace(declared.name, new_result(declared.name, declared.type, declared.shape)).first->second;
    }
    ++i;
  }
  for (const std::size_t id : given) {
    const language::ArrayDecl& out = program.arrays[static_cast<language::ArrayId>(id)];
    check_fillable(out, arguments.at(out.name), results_);
    const Array* wanted = &results_.emplace(out.name, arguments.at(out.name).array()).first->second;
    const auto meets_it = [&](const Array* other) { return other != nullptr && may_overlap(*other, *wanted); };
    const bool is_direct = wanted->is_dense() && std::ranges::none_of(arrays, meets_it);
    if (!is_direct) detours_.push_front({new_result(out.name, out.type, out.shape), wanted});
    arrays[id] = is_direct ? wanted : &detours_.front().written;
  }
}

Results Outputs::deliver() && {
  for (const auto& [written, wanted] : detours_) wanted->assign(written);
  return std::move(results_);
}

}  // namespace arrayjit::runtime
