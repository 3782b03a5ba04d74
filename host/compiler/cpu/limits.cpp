#include "compiler/cpu/limits.hpp"

#include <bit>
#include <cmath>

#include "compiler/running.hpp"

namespace arrayjit::compiler::cpu {
namespace {

/// Long pieces waste work past the limit, and short ones on merging their results. The two balance at a multiple of the
/// extent's root.
std::int64_t piece_length(std::int64_t extent) {
  constexpr double multiple = 4;
  constexpr std::uint64_t shortest = 64;
  const auto balanced = static_cast<std::uint64_t>(multiple * std::sqrt(static_cast<double>(extent)));
  return static_cast<std::int64_t>(std::max(std::bit_floor(balanced), shortest));
}

/// The part of a local that its readers need: what lies below a limit along one axis. Nothing stands for all of it.
using Need = std::optional<std::pair<std::size_t, ExprId>>;

void add_needs(const Program& program, ExprId root, const std::vector<Binding>& limits,
               std::map<ArrayId, Need>& needs) {
  visit(program, root, [&](ExprId id) {
    const Expr& expr = program[id];
    if (expr.op == Op::reduce) {
      const bool stops_early = bound_indices(program, id).size() == 1 && !expr.is_pinned;
      add_needs(program, expr.operands[0], stops_early ? program.bindings(id) : std::vector<Binding>{}, needs);
      for (const Binding& binding : program.bindings(id)) add_needs(program, binding.limit, {}, needs);
    } else if (expr.op == Op::load) {
      Need need;
      for (std::size_t axis = 0; axis < expr.operands.size() && !limits.empty(); ++axis) {
        const bool is_whole_axis = program.indices[limits[0].index].extent == program.arrays[expr.array()].shape[axis];
        if (as_index(program, expr.operands[axis]) == limits[0].index && is_whole_axis) need = {axis, limits[0].limit};
      }
      Need& known = needs.try_emplace(expr.array(), need).first->second;
      if (known != need) known.reset();
    }
    return expr.op != Op::reduce;
  });
}

}  // namespace

std::vector<StopEarly> choose_stops(const Program& program, const std::vector<Binding>& limits, Lengths& lengths) {
  std::vector<StopEarly> stops;
  for (const Binding& binding : limits) {
    const auto is_monotonic = [&](IndexId index) {
      return lengths.at(index) == 1 || step_along(program, affine_form(program, binding.limit), index);
    };
    if (!may_stop_early(program, binding) || !std::ranges::all_of(program.free_indices(binding.limit), is_monotonic)) {
      continue;
    }
    stops.push_back({binding, piece_length(program.indices[binding.index].extent)});
    lengths[binding.index] = std::min(lengths.at(binding.index), stops.back().size);
  }
  return stops;
}

Steps within(const std::vector<StopEarly>& stops, Steps body) {
  for (auto stop = stops.rbegin(); stop != stops.rend(); ++stop) body = only({*stop, std::move(body)});
  return body;
}

std::optional<Binding> limit_of_mask(Program& program, ExprId value, ExprId reduction) {
  const std::vector<ExprId>& operands = program[value].operands;
  if (program[value].op != Op::select || program.contains_reduction(operands[0]) ||
      program.contains_reduction(operands[2])) {
    return std::nullopt;
  }
  const Expr& test = program[operands[0]];
  if (test.op != Op::less && test.op != Op::less_equal) return std::nullopt;
  const auto index_in = [&](ExprId side) {
    const bool is_exact = program[side].op == Op::cast && program[side].type == DType::i32 &&
                          program.range(side) == program.range(program[side].operands[0]);
    const auto index = as_index(program, is_exact ? program[side].operands[0] : side);
    return index && program.depends_on(reduction, *index) ? index : std::nullopt;
  };
  const auto lesser = index_in(test.operands[0]);
  const auto greater = index_in(test.operands[1]);
  if (!lesser || !greater || lesser == greater) return std::nullopt;
  return Binding{*lesser, expression_of(program, {{{program.index(*greater), 1}}, test.op == Op::less ? 0 : 1})};
}

std::vector<std::vector<Binding>> needed_below(const Program& program, const Group& group) {
  std::vector<std::vector<Binding>> limits(group.statements.size());
  std::map<ArrayId, Need> needs;
  const auto is_row = [&](IndexId index) { return contains(group.rows, index); };
  for (std::size_t at = limits.size(); at-- > 0;) {
    const Statement& statement = group.statements[at];
    const Need need = contains(group.locals, statement.target) ? needs[statement.target] : Need{};
    if (need && covers_target(program, statement) && !scan_in(program, statement.value)) {
      const auto index = as_index(program, statement.subscripts[need->first]);
      const Indices& free = program.free_indices(need->second);
      const auto sets_limit = [&](const Statement& other) { return reads(program, need->second, other.target); };
      const bool is_known = std::all_of(free.begin(), free.end(), is_row) &&
                            std::none_of(group.statements.begin(), group.statements.end(), sets_limit);
      if (index && !is_row(*index) && is_known) limits[at] = {{*index, need->second}};
    }
    add_needs(program, statement.value, limits[at], needs);
    for (const ExprId subscript : statement.subscripts) add_needs(program, subscript, {}, needs);
  }
  return limits;
}

}  // namespace arrayjit::compiler::cpu
