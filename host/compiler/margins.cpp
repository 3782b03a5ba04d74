#include "compiler/margins.hpp"

#include "compiler/ranges.hpp"

namespace arrayjit::compiler {
namespace {

using language::Affine;

/// Each costs a few instructions for each tile.
constexpr std::size_t most_margins_kept = 16;
/// How far into a comparison's operands to look. Their parts may be shared, so this bounds the time.
constexpr int deepest_in_bound = 6;

bool is_modest(const Program& program, const Affine& form) {
  return range_of(program, form).within({-(std::int64_t{1} << 58), std::int64_t{1} << 58});
}

/// An i32 as an i64, with its arithmetic done there too where that cannot wrap. This undoes `narrow_integers`.
ExprId widened(Program& program, ExprId id, int depth = deepest_in_bound) {
  const Expr& expr = program[id];
  if (expr.type == DType::i64) return id;
  if (expr.op == Op::constant) return program.integer(expr.integer());
  std::optional<ExprId> wide;
  if (expr.op == Op::cast && program[expr.operands[0]].type == DType::i64) wide = expr.operands[0];
  if (kind_of(expr.op) == OpKind::arithmetic && depth > 0) {
    std::vector<ExprId> operands = expr.operands;
    for (ExprId& operand : operands) operand = widened(program, operand, depth - 1);
    wide = program.apply(expr.op, std::move(operands));
  }
  return wide && program.range(*wide).within(language::range_of(DType::i32)) ? *wide : program.cast(id, DType::i64);
}

/// Takes `a - max(b, c)`, `min(a, b) - c` and `a - abs(b)` as two margins each, so that all spellings agree.
void add_margin(Program& program, const Affine& form, Margins& margins, int depth = deepest_in_bound) {
  if (range_of(program, form).low >= 0) return;
  for (const auto& [atom, coefficient] : form.terms) {
    const Expr& expr = program[atom];
    if (depth == 0 || (coefficient > 0 ? expr.op != Op::min : expr.op != Op::max && expr.op != Op::abs)) continue;
    std::vector<Affine> parts(2, form);
    for (const int side : {0, 1}) {
      const bool is_mirrored = expr.op == Op::abs && side == 1;
      parts[side].terms.erase(atom);
      parts[side].add(affine_form(program, expr.operands[is_mirrored ? 0 : side]),
                      is_mirrored ? -coefficient : coefficient);
    }
    if (!is_modest(program, parts[0]) || !is_modest(program, parts[1])) continue;
    for (const Affine& part : parts) add_margin(program, part, margins, depth - 1);
    return;
  }
  margins.insert(expression_of(program, form));
}

void add_difference(Program& program, ExprId greater, ExprId lesser, bool is_strict, Margins& margins) {
  Affine gap = affine_form(program, greater);
  gap.add(affine_form(program, lesser), -1);
  gap.constant -= is_strict ? 1 : 0;
  add_margin(program, gap, margins);
}

/// Whether a margin compares an index itself, or is the same everywhere. The rest would take long to test for a tile.
bool says_range(const Program& program, ExprId margin) {
  const auto is_index = [&](const auto& term) { return program[term.first].op == Op::index; };
  return program.free_indices(margin).empty() || std::ranges::any_of(affine_form(program, margin).terms, is_index);
}

Margins margins_of_comparison(Program& program, const Expr& test) {
  const DType type = program[test.operands[0]].type;
  if (type != DType::i32 && type != DType::i64) return {};
  const ExprId lesser = widened(program, test.operands[0]);
  const ExprId greater = widened(program, test.operands[1]);
  Margins margins;
  if (is_modest(program, affine_form(program, lesser)) && is_modest(program, affine_form(program, greater))) {
    add_difference(program, greater, lesser, test.op == Op::less, margins);
  } else if (const auto index = as_index(program, lesser) ? as_index(program, lesser) : as_index(program, greater)) {
    std::vector<ExprId> conditions{program.apply(test.op, {lesser, greater})};
    const Range range = take_range(program, conditions, *index);
    add_difference(program, program.index(*index), range.start, false, margins);
    add_difference(program, range.end, program.index(*index), true, margins);
  }
  return std::ranges::all_of(margins, [&](ExprId margin) { return says_range(program, margin); }) ? margins : Margins{};
}

Margins with_more(Margins margins, const Margins& more) {
  if (margins.size() + more.size() <= most_margins_kept) margins.insert(more.begin(), more.end());
  return margins;
}

/// Whether all that varies with `indices` in a margin is those indices themselves.
bool is_linear_in(const Program& program, ExprId margin, const Indices& indices) {
  const Affine form = affine_form(program, margin);
  return std::ranges::all_of(indices, [&](IndexId index) { return step_along(program, form, index).has_value(); });
}

std::optional<ExprId> extreme_of(Program& program, Op op, const std::set<ExprId>& values) {
  std::optional<ExprId> found;
  for (const ExprId value : values) found = found ? program.apply(op, {*found, value}) : value;
  return found;
}

}  // namespace

Margins margins_of(Program& program, ExprId condition, bool holds) {
  Margins margins;
  for (const ExprId part : conjuncts_of(program, condition, holds)) {
    const Expr& test = program[part];
    if ((test.op == Op::less || test.op == Op::less_equal) && !program.contains_reduction(part) &&
        !previous_in(program, part)) {
      margins = with_more(std::move(margins), margins_of_comparison(program, test));
    }
  }
  return margins;
}

Margins substitute(Program& program, const Margins& margins, const std::map<IndexId, ExprId>& values) {
  Margins result;
  for (const ExprId margin : margins) {
    const Affine form = affine_form(program, substitute(program, margin, values));
    if (is_modest(program, form)) add_margin(program, form, result);
  }
  return result;
}

Margins apart_from(const Program& program, Margins margins, const Indices& indices) {
  std::erase_if(margins, [&](ExprId margin) { return depends_on_any(program, margin, indices); });
  return margins;
}

Margins worth_testing(const Program& program, Margins margins) {
  constexpr std::int64_t thin_border = 8;
  std::erase_if(margins, [&](ExprId margin) {
    const Affine form = affine_form(program, margin);
    const language::Interval range = range_of(program, form);
    return -range.low < range.high / thin_border &&
           std::ranges::all_of(form.terms, [&](const auto& term) { return program[term.first].op == Op::index; });
  });
  return margins;
}

ExprId all_hold(Program& program, const Margins& margins) {
  std::vector<ExprId> conditions;
  for (const ExprId margin : margins) conditions.push_back(program.apply(Op::less_equal, {program.integer(0), margin}));
  return conjunction_of(program, conditions).value_or(program.integer(1, DType::boolean));
}

std::map<ExprId, Margins> margins_around(Program& program, ExprId root, const Margins& of_root) {
  std::map<ExprId, Margins> around{{root, of_root}};
  // Operands are older than their users, so each part has heard from all of those before it is reached.
  for (auto part = around.end(); part != around.begin();) {
    const auto& [id, own] = *--part;
    const Expr& expr = program[id];
    Margins inside = binds_indices(expr.op) ? apart_from(program, own, bound_indices(program, id)) : own;
    if (expr.op == Op::scan) inside.clear();
    for (std::size_t at = 0; at < expr.operands.size(); ++at) {
      const bool is_chosen = expr.op == Op::select && at > 0 && !program[expr.operands[at]].operands.empty();
      const Margins here =
          is_chosen ? with_more(inside, worth_testing(program, margins_of(program, expr.operands[0], at == 1)))
                    : inside;
      Margins& common = around.try_emplace(expr.operands[at], here).first->second;
      std::erase_if(common, [&](ExprId margin) { return !here.contains(margin); });
    }
  }
  return around;
}

Margins margins_of_terms(Program& program, ExprId reduction) {
  const Indices bound = bound_indices(program, reduction);
  std::vector<ExprId> conditions = masked_terms(program, reduction).conditions;
  if (const auto start = start_of(program, reduction))
    conditions.push_back(program.apply(Op::less_equal, {*start, program.index(bound[0])}));
  Margins margins;
  for (const ExprId condition : conditions) margins = with_more(std::move(margins), margins_of(program, condition));
  std::erase_if(margins, [&](ExprId margin) {
    const auto last =
        std::find_if(bound.rbegin(), bound.rend(), [&](IndexId one) { return program.depends_on(margin, one); });
    return last != bound.rend() && !is_linear_in(program, margin, {*last});
  });
  return worth_testing(program, std::move(margins));
}

ExprId with_start(Program& program, Expr reduction, ExprId start) {
  reduction.operands.push_back(start);
  return program.add(std::move(reduction));
}

std::optional<ExprId> start_of(const Program& program, ExprId reduction) {
  const Expr& expr = program[reduction];
  return expr.op == Op::reduce && expr.operands.size() % 2 == 0 ? std::optional(expr.operands.back()) : std::nullopt;
}

bool bounds(const Program& program, ExprId margin, IndexId index) {
  return std::abs(step_along(program, affine_form(program, margin), index).value_or(0)) == 1;
}

std::optional<Stretch> stretch_of(Program& program, const Margins& margins, IndexId index) {
  std::set<ExprId> starts;
  std::set<ExprId> ends;
  for (const ExprId margin : margins) {
    if (!bounds(program, margin, index)) continue;
    Affine rest = affine_form(program, margin);
    const bool is_start = rest.terms.extract(program.index(index)).mapped() > 0;
    Affine side{{}, is_start ? 0 : 1};
    side.add(rest, is_start ? -1 : 1);
    (is_start ? starts : ends).insert(expression_of(program, side));
  }
  if (starts.empty() && ends.empty()) return std::nullopt;

  Stretch stretch{index, extreme_of(program, Op::max, starts), extreme_of(program, Op::min, ends)};
  for (const ExprId start : starts) {
    for (const ExprId end : ends) {
      Affine width = affine_form(program, end);
      width.add(affine_form(program, start), -1);
      const std::int64_t narrowest = stretch.band ? stretch.band->width : program.indices[index].extent;
      if (width.terms.empty() && width.constant > 0 && width.constant < narrowest &&
          is_linear_in(program, start, program.free_indices(start))) {
        stretch.band = {start, width.constant};
      }
    }
  }
  return stretch;
}

std::vector<Stretch> stretches_of_terms(Program& program, ExprId reduction) {
  const Margins margins = margins_of_terms(program, reduction);
  const Indices bound = bound_indices(program, reduction);
  std::vector<Stretch> stretches;
  for (auto index = bound.begin(); index != bound.end(); ++index) {
    const auto stretch = stretch_of(program, apart_from(program, margins, {index + 1, bound.end()}), *index);
    if (stretch) stretches.push_back(*stretch);
  }
  return stretches;
}

}  // namespace arrayjit::compiler
