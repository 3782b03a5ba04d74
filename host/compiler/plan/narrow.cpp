#include <bit>
#include <limits>

#include "compiler/plan/passes.hpp"
#include "core/types.hpp"

namespace arrayjit::compiler {
namespace {

bool is_small_i64(const Program& program, ExprId id) {
  return program[id].type == DType::i64 && program.range(id).within(language::range_of(DType::i32));
}

bool has_small_operands(const Program& program, const Expr& expr) {
  return std::all_of(expr.operands.begin(), expr.operands.end(),
                     [&](ExprId operand) { return is_small_i64(program, operand); });
}

bool is_same_in_i32(const Program& program, const Expr& expr) {
  if (expr.op == Op::popcount && program.range(expr.operands[0]).low < 0) return false;
  return (kind_of(expr.op) == OpKind::arithmetic || kind_of(expr.op) == OpKind::bits) &&
         has_small_operands(program, expr);
}

/// Few processors convert unsigned lanes directly.
bool is_small_unsigned_to_float(const Program& program, const Expr& expr) {
  if (expr.op != Op::cast || !is_float(expr.type)) return false;
  const DType from = program[expr.operands[0]].type;
  return (from == DType::u32 || from == DType::u64) &&
         program.range(expr.operands[0]).within(language::range_of(DType::i32));
}

/// Drops a mask that keeps every bit that may be set.
ExprId without_idle_mask(const Program& program, ExprId id) {
  const std::vector<ExprId>& operands = program[id].operands;
  const Expr& mask = program[operands[1]];
  const bool is_idle = mask.op == Op::constant && std::has_single_bit(mask.payload + 1) &&
                       program.range(operands[0]).within({0, mask.integer()});
  return is_idle ? operands[0] : id;
}

/// The `popcount` of 64 bits that an expression only converts, if any. Narrowing it would move lanes for nothing.
std::optional<ExprId> wide_count_in(const Program& program, ExprId id) {
  while (program[id].op == Op::cast && is_integer(program[id].type)) id = program[id].operands[0];
  return program[id].op == Op::popcount && size_of(program[id].type) == 8 ? std::optional(id) : std::nullopt;
}

class Narrower {
public:
  Narrower(Program& program, const Target& target) : program_(program), target_(target) {}

  /// Narrows the operands of the operations that give the same result either way.
  ExprId at_root(ExprId id) {
    if (program_[id].op == Op::reduce) return narrowed_reduction(id);
    if (program_[id].op == Op::bit_and) return without_idle_mask(program_, id);
    if (const auto count = wide_count_in(program_, id); count && size_of(program_[id].type) == 8)
      return program_.cast(*count, program_[id].type);
    if (is_small_unsigned_to_float(program_, program_[id]))
      return program_.cast(program_.cast(program_[id].operands[0], DType::i32), program_[id].type);
    Expr expr = with_bound_clamped(program_[id]);
    const bool compares = kind_of(expr.op) == OpKind::comparison;
    const bool leaves_i64 = expr.op == Op::cast && expr.type != DType::u64;
    if ((!compares && !leaves_i64) || !has_small_operands(program_, expr)) return id;
    for (ExprId& operand : expr.operands) operand = as_i32(operand);
    return leaves_i64 ? program_.cast(expr.operands[0], expr.type) : program_.add(std::move(expr));
  }

private:
  static constexpr double exact_in_f32 = 0x1p24;

  /// In `j < length`, a bound that is wider than the indices need only be right near their range.
  Expr with_bound_clamped(Expr test) {
    if ((test.op != Op::less && test.op != Op::less_equal) || program_[test.operands[0]].type != DType::i64 ||
        has_small_operands(program_, test)) {
      return test;
    }
    std::vector<ExprId> sides = test.operands;
    const language::Interval modest{-(std::int64_t{1} << 60), std::int64_t{1} << 60};
    if (program_.range(sides[0]).within(modest) && program_.range(sides[1]).within(modest)) {
      language::Affine indices;
      language::Affine rest = affine_form(program_, program_.apply(Op::subtract, {sides[1], sides[0]}));
      for (const auto& [atom, coefficient] : rest.terms) {
        if (as_index(program_, atom)) indices.terms[atom] = -coefficient;
      }
      rest.add(indices);
      sides = {expression_of(program_, indices), expression_of(program_, rest)};
    }
    const int small = is_small_i64(program_, sides[0]) ? 0 : 1;
    ExprId& bound = sides[1 - small];
    if (!is_small_i64(program_, sides[small]) || depends_on_all(program_, bound, program_.free_indices(sides[small])))
      return test;
    bound = clamped(program_, bound, program_.range(sides[small]).low - 1, program_.range(sides[small]).high + 1);
    test.operands = sides;
    return test;
  }

  ExprId narrowed_reduction(ExprId id) {
    Expr expr = program_[id];
    if (const auto count = counted_pairs(id)) {
      const ExprId is_any = program_.apply(Op::less, {program_.integer(0, DType::f32), *count});
      return program_.cast(program_.cast(expr.reducer() == Reducer::max ? is_any : *count, DType::i32), expr.type);
    }
    if (expr.reducer() == Reducer::sum && expr.type == DType::i64) return narrowed_sum(id);
    const bool is_extreme = expr.reducer() == Reducer::min || expr.reducer() == Reducer::max;
    if (!is_extreme || !is_small_i64(program_, expr.operands[0])) return id;
    expr.type = DType::i32;
    expr.operands[0] = as_i32(expr.operands[0]);
    return program_.cast(program_.add(std::move(expr)), DType::i64);
  }

  /// The `sum` or `any` of `a[i, k] and b[k, j]`, as a product of matrices in f32.
  std::optional<ExprId> counted_pairs(ExprId id) {
    constexpr double least_reuse = 16;
    Expr count = program_[id];
    const bool counts = (count.reducer() == Reducer::sum || count.reducer() == Reducer::max) && is_integer(count.type);
    const Expr& body = program_[count.operands[0]];
    const Expr& both = body.op == Op::cast ? program_[body.operands[0]] : body;
    const auto is_reused = [&](ExprId side) {
      return iterations(program_, except(program_.free_indices(id), program_.free_indices(side))) >= least_reuse;
    };
    if (!target_.fast_fma || !counts || both.op != Op::logical_and || !std::ranges::all_of(both.operands, is_reused) ||
        iterations(program_, bound_indices(program_, id)) > exact_in_f32) {
      return std::nullopt;
    }
    const auto as_f32 = [&](int side) { return program_.cast(both.operands[side], DType::f32); };
    count = program_[program_.reduce(Reducer::sum, program_.bindings(id),
                                     program_.apply(Op::multiply, {as_f32(0), as_f32(1)}))];
    count.is_fused = true;
    return program_.add(std::move(count));
  }

  /// No order of its terms leaves the range that the largest of them, times their number, bounds.
  ExprId narrowed_sum(ExprId id) {
    const Expr& sum = program_[id];
    const language::Interval terms = program_.range(sum.operands[0]);
    const double most = std::max(-static_cast<double>(terms.low), static_cast<double>(terms.high)) *
                        iterations(program_, bound_indices(program_, id));
    if (most > std::numeric_limits<std::int32_t>::max() || wide_count_in(program_, sum.operands[0])) return id;

    Expr narrow = sum;
    narrow.type = DType::i32;
    narrow.operands[0] = as_i32(sum.operands[0]);
    const Expr& term = program_[narrow.operands[0]];
    // A product of i32 that has wrapped has the whole range, so it is never taken for a small one.
    if (target_.fast_fma && most <= exact_in_f32 && term.op == Op::multiply) {
      const auto as_f32 = [&](int factor) { return program_.cast(term.operands[factor], DType::f32); };
      narrow.type = DType::f32;
      narrow.is_fused = true;
      narrow.operands[0] = program_.apply(Op::multiply, {as_f32(0), as_f32(1)});
    }
    return program_.cast(program_.cast(program_.add(std::move(narrow)), DType::i32), DType::i64);
  }

  ExprId as_i32(ExprId id) {
    if (const auto found = narrowed_.find(id); found != narrowed_.end()) return found->second;
    const Expr& expr = program_[id];
    ExprId result = program_.cast(expr.op == Op::cast ? expr.operands[0] : id, DType::i32);
    if (expr.op == Op::constant) {
      result = program_.integer(expr.integer(), DType::i32);
    } else if (expr.op == Op::select) {
      result = program_.apply(Op::select, {expr.operands[0], as_i32(expr.operands[1]), as_i32(expr.operands[2])});
    } else if (is_same_in_i32(program_, expr)) {
      std::vector<ExprId> operands = expr.operands;
      for (ExprId& operand : operands) operand = as_i32(operand);
      result = program_.apply(expr.op, std::move(operands));
    }
    narrowed_.emplace(id, result);
    return result;
  }

  Program& program_;
  const Target& target_;
  std::map<ExprId, ExprId> narrowed_;
};

}  // namespace

void narrow_integers(Program& program, Statements& statements, const Target& target) {
  Narrower narrower(program, target);
  for (Statement& statement : statements) rewrite(program, statement, [&](ExprId id) { return narrower.at_root(id); });
}

}  // namespace arrayjit::compiler
