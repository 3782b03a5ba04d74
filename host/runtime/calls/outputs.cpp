#include "runtime/calls/outputs.hpp"

#include <fmt/core.h>

#include <algorithm>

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
  const std::span<const language::ArrayDecl> declared(program.arrays);
  for (std::size_t i = 0; i < declared.size(); ++i) {
    if (declared[i].role == language::Role::inout) results_.emplace(declared[i].name, *arrays[i]);
  }
  for (std::size_t i = 0; i < declared.size(); ++i) {
    const language::ArrayDecl& out = declared[i];
    if (out.role != language::Role::out) continue;
    const auto given = arguments.find(out.name);
    if (given == arguments.end()) {
      arrays[i] = &results_.emplace(out.name, new_result(out.name, out.type, out.shape)).first->second;
      continue;
    }
    check_fillable(out, given->second, results_);
    const Array* wanted = &results_.emplace(out.name, given->second.array()).first->second;
    const auto meets_it = [&](const Array* other) { return other != nullptr && may_overlap(*other, *wanted); };
    const bool is_direct = wanted->is_dense() && std::ranges::none_of(arrays, meets_it);
    if (!is_direct) detours_.push_front({new_result(out.name, out.type, out.shape), wanted});
    arrays[i] = is_direct ? wanted : &detours_.front().written;
  }
}

Results Outputs::deliver() && {
  for (const auto& [written, wanted] : detours_) wanted->assign(written);
  return std::move(results_);
}

}  // namespace arrayjit::runtime
