#include "compiler/running.hpp"

#include "compiler/ranges.hpp"
#include "compiler/reductions.hpp"

namespace arrayjit::compiler {
namespace {

/// This few terms, or results that share them, are quicker to take one by one.
constexpr double few_to_run = 4;
/// Bounds that are known only as the program runs may all be short. So all the terms must cost little beside the
/// results.
constexpr double most_terms_for_each_result = 16;
/// Only an index whose range comes from data, and has no axis to bound it, makes for more.
constexpr double most_running_results = 0x1p33;

bool is_made_of_indices(const Program& program, ExprId root) {
  bool holds = true;
  visit(program, root, [&](ExprId id) {
    const Op op = program[id].op;
    holds = holds && (kind_of(op) != OpKind::structure || op == Op::index || op == Op::constant);
    return holds;
  });
  return holds;
}

/// `terms` are those of `reduction`, or some of them.
std::optional<Running> running_along(Program& program, ExprId reduction, MaskedTerms terms, IndexId index,
                                     bool is_reversed) {
  const Indices bound = bound_indices(program, reduction);
  const Indices moving = except(program.free_indices(reduction), program.free_indices(terms.value));
  const Range whole = whole_range(program, index);
  std::vector<ExprId> ends;
  std::erase_if(terms.conditions, [&](ExprId condition) {
    if (!depends_on_any(program, condition, moving)) return false;
    std::vector<ExprId> one{condition};
    const Range range = take_range(program, one, index, bound);
    if (!one.empty() || (is_reversed ? range.end != whole.end : range.start != whole.start)) return false;
    ends.push_back(condition);
    return true;
  });
  if (ends.empty()) return std::nullopt;
  const Range range = take_range(program, ends, index);

  Running running{program[reduction].reducer(), index, terms.value, is_reversed ? range.start : range.end, is_reversed};
  if (const auto mask = conjunction_of(program, terms.conditions)) {
    const ExprId idle = identity_of(program, running.reducer, program[terms.value].type);
    running.term = program.apply(Op::select, {*mask, terms.value, idle});
  }
  std::vector<Binding> others;
  for (const IndexId other : without(bound, index)) others.push_back({other, whole_range(program, other).end});
  if (!others.empty()) running.term = with_terms(program, reduction, others, running.term);

  const Indices rows = without(program.free_indices(running.term), index);
  const double sharing = iterations(program, except(program.free_indices(running.bound), rows));
  const auto length = static_cast<double>(program.indices[index].extent);
  const auto is_endless = [&](IndexId one) { return is_beyond_any_axis(program, one); };
  const bool pays = sharing > few_to_run && length > few_to_run && std::ranges::none_of(bound, is_endless) &&
                    iterations(program, rows) * length <= most_running_results &&
                    (is_made_of_indices(program, running.bound) || length <= most_terms_for_each_result * sharing);
  return pays ? std::optional(running) : std::nullopt;
}

std::optional<Running> running_of(Program& program, ExprId reduction) {
  const MaskedTerms terms = masked_terms(program, reduction);
  for (const IndexId index : bound_indices(program, reduction)) {
    for (const bool is_reversed : {false, true}) {
      if (auto running = running_along(program, reduction, terms, index, is_reversed)) return running;
    }
  }
  return std::nullopt;
}

/// What `root` is where a condition is known.
ExprId assuming(Program& program, ExprId root, ExprId condition, bool holds) {
  return rewrite(program, replace(program, root, {{condition, program.integer(holds ? 1 : 0, DType::boolean)}}),
                 [&](ExprId id) {
                   const Expr& expr = program[id];
                   const auto is_known = [&](int at) { return program[expr.operands[at]].op == Op::constant; };
                   if (expr.op == Op::select && is_known(0))
                     return expr.operands[is_zero(program[expr.operands[0]]) ? 2 : 1];
                   if ((expr.op != Op::logical_and && expr.op != Op::logical_or) || (!is_known(0) && !is_known(1)))
                     return id;
                   const int known = is_known(0) ? 0 : 1;
                   const bool decides = is_zero(program[expr.operands[known]]) == (expr.op == Op::logical_and);
                   return expr.operands[decides ? known : 1 - known];
                 });
}

}  // namespace

std::vector<Running> running_parts(Program& program, ExprId reduction) {
  const Expr& expr = program[reduction];
  if (expr.op != Op::reduce || program.free_indices(reduction).empty()) return {};
  if (const auto deviations = deviations_in(program, reduction)) {
    const auto running =
        running_of(program, replace(program, reduction, {{deviations->square, deviations->uncentred}}));
    return running ? std::vector{*running} : std::vector<Running>{};
  }
  if (const auto running = running_of(program, reduction)) return {*running};
  const ExprId body = expr.operands[0];
  if (gives_position(expr.reducer()) || node_count(program, body) > most_searched_nodes) return {};

  const std::vector<Binding> bindings = program.bindings(reduction);
  const ExprId idle = identity_of(program, expr.reducer(), expr.type);
  std::vector<Running> parts;
  visit(program, body, [&](ExprId id) {
    const bool orders = program[id].op == Op::less || program[id].op == Op::less_equal;
    if (!parts.empty() || program[id].op == Op::reduce) return false;
    if (!orders || program[program[id].operands[0]].type != DType::i64) return true;
    const auto half = [&](bool holds) {
      const ExprId term = assuming(program, body, id, holds);
      const ExprId masked = program.apply(Op::select, {id, holds ? term : idle, holds ? idle : term});
      return running_of(program, with_terms(program, reduction, bindings, masked));
    };
    const auto first = half(true);
    if (const auto second = first ? half(false) : std::nullopt) parts = {*first, *second};
    return true;
  });
  return parts;
}

bool has_running_reduction(Program& program, const Statement& statement) {
  Statement unchecked = statement;
  bool found = false;
  rewrite(program, unchecked, [&](ExprId id) {
    found = found || !running_parts(program, id).empty();
    return program[id].op == Op::checked || program[id].op == Op::after ? program[id].operands.back() : id;
  });
  return found;
}

ExprId scan_of(Program& program, const Scan& scan) {
  const ExprId block = program.integer(scan.is_reversed ? -scan.block : scan.block);
  return program.add({Op::scan,
                      program[scan.term].type,
                      {scan.term, scan.start, program.index(scan.index), block},
                      static_cast<std::uint64_t>(scan.reducer)});
}

Scan as_scan(const Program& program, ExprId scan) {
  const std::vector<ExprId>& operands = program[scan].operands;
  const std::int64_t block = program[operands[3]].integer();
  return {program[scan].reducer(), operands[0], operands[1], program[operands[2]].index(), std::abs(block), block < 0};
}

std::optional<ExprId> scan_in(const Program& program, ExprId root) {
  std::optional<ExprId> found;
  visit(program, root, [&](ExprId id) {
    if (program[id].op == Op::scan) found = id;
    return !found && program[id].op != Op::reduce && !is_access(program[id]);
  });
  return found;
}

}  // namespace arrayjit::compiler
