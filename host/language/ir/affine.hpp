#pragma once

#include <cstdint>
#include <map>
#include <optional>

#include "language/ir/program.hpp"

namespace arrayjit::language {

/// An i64 expression as a constant plus multiples of atoms. An atom is an index, or any expression that is not a sum
/// or a constant multiple: `i // 4`, `ids[n]`. Arithmetic wraps, as the expression's own does.
struct Affine {
  std::map<ExprId, std::int64_t> terms;  ///< No coefficient is zero.
  std::int64_t constant = 0;

  /// Adds `scale` times `other`.
  void add(const Affine& other, std::int64_t scale = 1);
  bool operator==(const Affine&) const = default;
};

Affine affine_form(const Program& program, ExprId expr);

/// Tighter than `Program::range`, since like terms have cancelled.
Interval range_of(const Program& program, const Affine& form);

/// How much the value grows when `index` grows by one; nothing if that varies, or is too far to stay in any array.
/// So a step may be negated, or scaled by the size of an element or a vector, without overflow.
std::optional<std::int64_t> step_along(const Program& program, const Affine& form, IndexId index);

}  // namespace arrayjit::language
