#include "compiler/access.hpp"

#include "compiler/division.hpp"

#include <cmath>
#include <limits>
#include <utility>

#include "compiler/arithmetic.hpp"
#include "core/types.hpp"

namespace arrayjit::compiler {
namespace {

/// How an integer changes when an index grows by one.
struct Slope {
  double least = 0;
  double most = 0;
};

constexpr double steep = std::numeric_limits<double>::infinity();

Slope slope_of(const Program& program, const language::Affine& form, IndexId index, int depth);

Slope slope_of_atom(const Program& program, ExprId atom, IndexId index, int depth) {
  const Expr& expr = program[atom];
  if (!program.depends_on(atom, index)) return {};
  if (expr.op == Op::index) return {1, 1};
  if (depth == 0) return {-steep, steep};
  const auto operand = [&](std::size_t i) {
    const language::Affine form = affine_form(program, expr.operands[i]);
    const bool may_wrap =
        program.depends_on(expr.operands[i], index) && range_of(program, form) == language::Interval{};
    return may_wrap ? Slope{-steep, steep} : slope_of(program, form, index, depth - 1);
  };
  switch (expr.op) {
    case Op::min:
    case Op::max: return {std::min(operand(0).least, operand(1).least), std::max(operand(0).most, operand(1).most)};
    case Op::abs: {
      const double size = std::max(-operand(0).least, operand(0).most);
      return {-size, size};
    }
    case Op::modulo: {
      const bool is_periodic = !program.depends_on(expr.operands[1], index) && program.range(expr.operands[1]).low > 0;
      return {-steep, is_periodic && operand(0).least >= 0 ? operand(0).most : steep};
    }
    default: return {-steep, steep};
  }
}

Slope slope_of(const Program& program, const language::Affine& form, IndexId index, int depth) {
  Slope sum;
  for (const auto& [atom, coefficient] : form.terms) {
    const Slope slope = slope_of_atom(program, atom, index, depth);
    sum.least += static_cast<double>(coefficient) * (coefficient > 0 ? slope.least : slope.most);
    sum.most += static_cast<double>(coefficient) * (coefficient > 0 ? slope.most : slope.least);
  }
  return sum;
}

}  // namespace

Layout row_major(const Shape& shape) {
  Layout layout{Strides(shape.size()), contains(shape, 0) ? 0 : 1};
  for (std::size_t axis = shape.size(); axis-- > 0;) {
    layout.strides[axis] = layout.size;
    // An intermediate that overflows is refused if it comes to be stored.
    if (__builtin_mul_overflow(layout.size, shape[axis], &layout.size)) layout.size = 0;
  }
  return layout;
}

Layout layout_of(const Program& program, ArrayId array) {
  const language::ArrayDecl& declared = program.arrays[array];
  return declared.layout ? *declared.layout : row_major(declared.shape);
}

bool is_beyond_cache(const Program& program, const Target& target, ArrayId array) {
  const Layout layout = layout_of(program, array);
  const auto element_bytes = static_cast<std::int64_t>(size_of(program.arrays[array].type));
  return !layout.reads_may_overrun && layout.size > target.l2_bytes / element_bytes;
}

language::Affine offset_form(const Program& program, ExprId access) {
  const Expr& expr = program[access];
  const Layout layout = layout_of(program, expr.array());
  language::Affine form{{}, layout.offset};
  for (std::size_t axis = 0; axis < layout.strides.size(); ++axis) {
    form.add(affine_form(program, expr.operands[axis]), layout.strides[axis]);
  }
  // Digits that lie side by side, as in `x[i // 4, i % 4]`, are their whole number again.
  for (const auto& [low, step] : form.terms) {
    const std::optional<std::int64_t> base = program[low].op == Op::modulo ? divisor_of(program, low) : std::nullopt;
    const auto high = std::ranges::find_if(form.terms, [&, low = low](const auto& term) {
      return base && program[term.first].op == Op::floor_divide &&
             program[term.first].operands == program[low].operands;
    });
    if (high == form.terms.end() || high->second % *base != 0 || high->second / *base != step) continue;
    language::Affine whole = form;
    whole.terms.erase(low);
    whole.terms.erase(high->first);
    whole.add(affine_form(program, program[low].operands[0]), step);
    return whole;
  }
  return form;
}

std::optional<std::int64_t> step_of(const Program& program, ExprId access, IndexId index,
                                    std::optional<IndexId> carry) {
  const language::Affine offset = offset_form(program, access);
  const auto step = step_along(program, offset, index);
  if (!step || !carry) return step;
  return step_along(program, offset, *carry) == *step * program.indices[index].extent ? step : std::nullopt;
}

bool is_contiguous_between_borders(const Program& program, ExprId access, IndexId index) {
  constexpr int deepest = 4;  // Enough to reflect at both ends.
  if (may_stray(program, access)) return false;
  language::Affine offset = offset_form(program, access);
  std::erase_if(offset.terms, [&](const auto& term) { return !program.depends_on(term.first, index); });
  // Even if a shifted index wraps, its remainders are consecutive whenever the last is that far past the first.
  const auto rotates = [&](const auto& term) {
    const Expr& expr = program[term.first];
    return term.second == 1 && expr.op == Op::modulo && program[expr.operands[1]].op == Op::constant &&
           step_along(program, affine_form(program, expr.operands[0]), index) == 1;
  };
  return (offset.terms.size() == 1 && rotates(*offset.terms.begin())) ||
         slope_of(program, offset, index, deepest).most == 1;
}

bool suits_gather(const Program& program, const Target& target, ExprId access, IndexId index) {
  if (!target.gathers || size_of(program[access].type) < 4 || step_of(program, access, index)) return false;
  const Layout layout = layout_of(program, program[access].array());
  bool suits = !layout.may_have_gaps && !layout.panels && layout.size > 0 && std::in_range<std::int32_t>(layout.size);
  for (const auto& [atom, coefficient] : offset_form(program, access).terms) {
    visit(program, atom, [&](ExprId id) {
      const Expr& expr = program[id];
      if (!program.depends_on(id, index) || is_access(expr)) return false;
      // Vectors have no instructions for these in 64 bits.
      const bool is_hard = expr.op == Op::multiply || expr.op == Op::floor_divide || expr.op == Op::modulo ||
                           expr.op == Op::power || (expr.op == Op::cast && is_float(program[expr.operands[0]].type));
      suits = suits && (!is_hard || !is_integer(expr.type) || size_of(expr.type) < 8);
      return suits;
    });
  }
  return suits && !is_contiguous_between_borders(program, access, index);
}

std::vector<std::size_t> straying_axes(const Program& program, ExprId access) {
  const Expr& expr = program[access];
  std::vector<std::size_t> axes;
  for (std::size_t axis = 0; axis < expr.operands.size(); ++axis) {
    const language::Interval reach = range_of(program, affine_form(program, expr.operands[axis]));
    if (!reach.within({0, program.arrays[expr.array()].shape[axis] - 1})) axes.push_back(axis);
  }
  return axes;
}

std::vector<ExprId> data_accesses(const Program& program, ExprId root) {
  std::vector<ExprId> accesses;
  visit(program, root, [&](ExprId id) {
    if (is_access(program[id])) accesses.push_back(id);
    return !is_access(program[id]);
  });
  return accesses;
}

std::optional<IndexId> contiguous_index(const Program& program, ExprId access, const Lengths& lengths) {
  const language::Affine offset = offset_form(program, access);
  std::optional<IndexId> longest;
  for (const auto& [index, length] : lengths) {
    if (step_along(program, offset, index) == 1 && length > (longest ? lengths.at(*longest) : 1)) longest = index;
  }
  return longest;
}

std::optional<IndexId> finest_index(const Program& program, ExprId access) {
  const std::vector<ExprId>& subscripts = program[access].operands;
  const Strides strides = layout_of(program, program[access].array()).strides;
  std::optional<std::size_t> finest;
  for (std::size_t axis = 0; axis < strides.size(); ++axis) {
    if (program.free_indices(subscripts[axis]).empty()) continue;
    if (!finest || std::abs(strides[axis]) <= std::abs(strides[*finest])) finest = axis;
  }
  if (!finest) return std::nullopt;
  return longest_of(program, program.free_indices(subscripts[*finest]));
}

Indices in_memory_order(const Program& program, Indices indices, const std::vector<ExprId>& accesses) {
  std::map<IndexId, double> distance;
  for (const ExprId access : accesses) {
    const language::Affine offset = offset_form(program, access);
    for (const IndexId index : indices) {
      const auto step = step_along(program, offset, index);
      distance[index] += step ? std::abs(static_cast<double>(*step)) : std::numeric_limits<float>::max();
    }
  }
  std::stable_sort(indices.begin(), indices.end(), [&](IndexId a, IndexId b) { return distance[a] > distance[b]; });
  return indices;
}

std::optional<int> vectors_to_pick_from(std::int64_t length, int lanes, int width) {
  // Each vector costs a load and a shuffle, as each element would, and a blend too.
  constexpr int least_lanes_per_vector = 2;
  const std::int64_t vectors = divide_up(length, width);
  return vectors <= lanes / least_lanes_per_vector ? std::optional(static_cast<int>(vectors)) : std::nullopt;
}

}  // namespace arrayjit::compiler
