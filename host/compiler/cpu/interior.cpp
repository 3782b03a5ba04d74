#include "compiler/cpu/interior.hpp"

#include <limits>

namespace arrayjit::compiler::cpu {
namespace {

using language::Affine;

/// About as many terms as take as long as compiling their code again.
constexpr double least_terms_for_interior = 10'000;
/// Each costs a few instructions for each tile.
constexpr std::size_t most_margins = 16;

class InteriorFinder {
public:
  explicit InteriorFinder(Program& program) : program_(program) {}

  Interior interior;

  /// Finds the comparisons of indices that must all come out one way for a condition to be `wanted`.
  void add_condition(ExprId condition, bool wanted) {
    const Expr& expr = program_[condition];
    if (expr.op == Op::logical_not) return add_condition(expr.operands[0], !wanted);
    if (expr.op == (wanted ? Op::logical_and : Op::logical_or)) {
      if (!seen_.insert(condition).second) return;
      for (const ExprId operand : expr.operands) add_condition(operand, wanted);
      return;
    }
    if ((expr.op != Op::less && expr.op != Op::less_equal) || interior.certainties.conditions.contains(condition))
      return;
    std::optional<Affine> margin = sum_of_indices(expr.operands[wanted ? 1 : 0]);
    const std::optional<Affine> lesser = sum_of_indices(expr.operands[wanted ? 0 : 1]);
    if (!margin || !lesser) return;
    margin->add(*lesser, -1);
    margin->constant -= (expr.op == Op::less) == wanted ? 1 : 0;
    add_margin(*margin);
    interior.certainties.conditions[condition] = wanted;
  }

  void add_load(ExprId load) {
    std::vector<Affine> margins;
    for (const std::size_t axis : straying_axes(program_, load)) {
      const std::optional<Affine> subscript = sum_of_indices(program_[load].operands[axis]);
      if (!subscript) return;
      margins.push_back(*subscript);
      margins.push_back({{}, program_.arrays[program_[load].array()].shape[axis] - 1});
      margins.back().add(*subscript, -1);
    }
    for (const Affine& margin : margins) add_margin(margin);
    if (!margins.empty()) interior.certainties.inside.insert(load);
  }

private:
  void add_margin(const Affine& margin) {
    if (range_of(program_, margin).low < 0 && !contains(interior.margins, margin)) interior.margins.push_back(margin);
  }

  /// Nothing unless it is one, and is far from overflowing.
  std::optional<Affine> sum_of_indices(ExprId id) const {
    const DType type = program_[id].type;
    if (type != DType::i32 && type != DType::i64) return std::nullopt;
    const Affine written = affine_form(program_, id);
    Affine sum{{}, written.constant};
    for (const auto& [atom, coefficient] : written.terms) {
      const bool is_narrowed = program_[atom].op == Op::cast && program_[atom].type == DType::i32;
      const ExprId index = is_narrowed ? program_[atom].operands[0] : atom;
      const bool is_fixed = program_.free_indices(atom).empty() && !program_.contains_reduction(atom);
      if (!is_fixed && !as_index(program_, index)) return std::nullopt;
      sum.add({{{is_fixed ? program_.cast(atom, DType::i64) : index, 1}}}, coefficient);
    }
    const std::int64_t most = type == DType::i32 ? std::numeric_limits<std::int32_t>::max() : std::int64_t{1} << 60;
    return range_of(program_, sum).within({-most, most}) ? std::optional(sum) : std::nullopt;
  }

  Program& program_;
  std::set<ExprId> seen_;
};

}  // namespace

std::optional<Interior> interior_of(Program& program, ExprId term) {
  if (iterations(program, program.free_indices(term)) < least_terms_for_interior) return std::nullopt;
  InteriorFinder finder(program);
  visit(program, term, [&](ExprId id) {
    const Expr& expr = program[id];
    const auto is_constant = [&](std::size_t at) { return program[expr.operands[at]].op == Op::constant; };
    // A mask stands in for the data with a constant.
    if (expr.op == Op::select && is_constant(1) != is_constant(2))
      finder.add_condition(expr.operands[0], is_constant(2));
    if (expr.op == Op::load) finder.add_load(id);
    return true;
  });
  const std::size_t margins = finder.interior.margins.size();
  return margins == 0 || margins > most_margins ? std::nullopt : std::optional(std::move(finder.interior));
}

}  // namespace arrayjit::compiler::cpu
