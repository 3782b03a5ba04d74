#include "language/einsum/result_order.hpp"

#include <algorithm>
#include <optional>

namespace arrayjit::language {
namespace {

/// Whether every operand that has both labels stores `a` inside `b`. Nothing if none has both.
std::optional<bool> lies_inside(const Notation& notation, Label a, Label b) {
  std::optional<bool> inside;
  for (const Labels& operand : notation.operands) {
    const auto place_of_a = std::ranges::find(operand, a);
    const auto place_of_b = std::ranges::find(operand, b);
    if (place_of_a == operand.end() || place_of_b == operand.end()) continue;
    inside = inside.value_or(true) && place_of_a > place_of_b;
  }
  return inside;
}

}  // namespace

Labels result_like_operands(const Notation& notation) {
  const auto is_summed = [&](Label label) { return std::ranges::count(notation.result, label) == 0; };
  // Summed labels take part, since one may be all that relates two of the result's.
  Labels order = notation.result;
  for (const auto& [label, extent] : notation.extents) {
    if (is_summed(label)) order.push_back(label);
  }
  // The relation is no total order, so the kind of sort matters. NumPy's is by insertion, from the innermost label.
  for (auto moving = order.rbegin(); moving != order.rend(); ++moving) {
    auto place = moving;
    for (auto other = moving; other != order.rbegin();) {
      const std::optional<bool> inside = lies_inside(notation, *moving, *--other);
      if (inside == false) break;
      if (inside) place = other;
    }
    std::rotate(place, moving, moving + 1);
  }
  std::erase_if(order, is_summed);
  return order;
}

}  // namespace arrayjit::language
