#include "runtime/calls/views.hpp"

#include <algorithm>

#include "core/layout.hpp"
#include "runtime/calls/arguments.hpp"

namespace arrayjit::runtime {

std::optional<language::Layout> layout_of_view(const Array& array) {
  constexpr std::int64_t most_copied_elements = 1024;
  if (array.is_dense() || array.size() <= most_copied_elements ||
      reinterpret_cast<std::uintptr_t>(array.data()) % alignment_of(array.dtype()) != 0) {
    return std::nullopt;
  }
  language::Layout layout{array.strides()};
  for (std::size_t axis = 0; axis < layout.strides.size(); ++axis) {
    if (array.shape()[axis] == 1) layout.strides[axis] = 0;
    const std::int64_t reach = (array.shape()[axis] - 1) * layout.strides[axis];
    layout.size += std::abs(reach);
    layout.offset -= std::min<std::int64_t>(reach, 0);
  }
  layout.may_have_gaps = true;
  return layout;
}

Views views_among(std::span<const Parameter> parameters, const Arguments& arguments) {
  const auto is_inout = [&](const std::string& name) {
    return find_parameter(parameters, name).kind == Parameter::Kind::inout;
  };
  Views views;
  for (const auto& argument : arguments) {
    const Array& array = argument.second.array();
    auto layout = layout_of_view(array);
    if (!layout || find_parameter(parameters, argument.first).kind == Parameter::Kind::out) continue;
    const bool has_its_type = find_parameter(parameters, argument.first).type.value_or(array.dtype()) == array.dtype();
    const auto conflicts = [&](const auto& other) {
      return &other != &argument && (is_inout(argument.first) || is_inout(other.first)) &&
             may_overlap(array, other.second.array());
    };
    if ((has_its_type && std::ranges::none_of(arguments, conflicts)) ||
        (!is_inout(argument.first) && repeats_its_span(array)))
      views.emplace(argument.first, std::move(*layout));
  }
  return views;
}

void declare_views(const Views& views, language::Program& program) {
  for (const language::ArrayId id : program.arrays.ids()) {
    language::ArrayDecl& declared = program.arrays[id];
    if (const auto view = views.find(declared.name); view != views.end()) declared.layout = view->second;
  }
}

}  // namespace arrayjit::runtime
