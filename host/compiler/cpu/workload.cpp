#include "compiler/cpu/workload.hpp"

#include <cmath>

#include "compiler/cost.hpp"

namespace arrayjit::compiler::cpu {
namespace {

/// To compare a term with the extreme so far, and to choose both a value and a position.
constexpr double operations_for_position = 4;

}  // namespace

Workload::Workload(const Program& source, const Target& machine, ExprId reduction, ExprId body, const Lengths& box,
                   std::optional<IndexId> wanted_along)
    : program(source), target(machine), lengths(box), stored_along(wanted_along) {
  const Indices bound = bound_indices(program, reduction);
  for (const auto& [index, length] : lengths) {
    (contains(bound, index) ? terms : results) *= static_cast<double>(length);
    if (length > 1) (contains(bound, index) ? long_bound : long_outputs).push_back(index);
  }

  const Reducer reducer = program[reduction].reducer();
  const bool fuses = program[reduction].is_fused && product_in(program, body);
  operations = fuses ? 0 : operation_cost(combining_op(reducer), program[body].type);
  if (gives_position(reducer)) operations += operations_for_position;
  const TermParts parts =
      parts_of_term(program, body, long_bound, [&](ExprId id) { return elements_of(id) < terms * results; });
  operations = std::max(operations + parts.operations, 1.0);
  for (const ExprId id : parts.operands) {
    const auto is_far = [&](ExprId load) { return is_beyond_cache(program, target, program[load].array()); };
    const auto is_in_memory = [&](ExprId load) {
      return is_far(load) && program.arrays[program[load].array()].bytes() > target.l3_bytes / 2;
    };
    const std::vector<ExprId> loads = loads_in(program, id);
    operands.push_back({id, elements_of(id), static_cast<double>(size_of(program[id].type)), cost_of(program, id),
                        overlap_of(id), std::ranges::any_of(loads, is_far), std::ranges::any_of(loads, is_in_memory)});
  }
}

void Workload::face(const RegisterTile& tile) {
  for (Operand& operand : operands) {
    operand.pattern = varies(operand, tile.axis) ? Pattern::contiguous : Pattern::uniform;
    operand.gathering = 0;
    operand.widest_step = 0;
    operand.is_swept = varies(operand, tile.axis);
    for (const ExprId access : data_accesses(program, operand.expr)) {
      const Pattern pattern = pattern_of(program, access, *tile.axis, tile.width, lengths);
      operand.pattern = worse_of(operand.pattern, pattern);
      if (pattern != Pattern::uniform && pattern != Pattern::contiguous)
        operand.is_swept = operand.is_swept && step_of(program, access, *tile.axis) == 2;
      if (pattern == Pattern::scattered) {
        operand.gathering = std::max(operand.gathering, gather_cost(program, target, access, *tile.axis, tile.width));
      }
      const auto step = step_of(program, access, tile.term_order.back());
      const auto bytes = static_cast<std::int64_t>(size_of(program[access].type));
      const bool is_looked_up = loads_in(program, access).size() > 1;
      const std::int64_t distance = step ? std::abs(*step) : is_looked_up ? target.l1_bytes : 0;
      operand.widest_step = std::max(operand.widest_step, std::min(distance, target.l1_bytes) * bytes);
    }
  }
}

double Workload::elements_of(ExprId id) const {
  double elements = 1;
  for (const IndexId index : program.free_indices(id)) elements *= length(index);
  return elements;
}

double Workload::overlap_of(ExprId operand) const {
  const std::vector<ExprId> accesses = data_accesses(program, operand);
  if (accesses.empty()) return 1;
  double overlap = 1;
  for (const ExprId subscript : program[accesses.front()].operands) {
    const language::Affine form = affine_form(program, subscript);
    double reach = 1;
    for (const IndexId index : program.free_indices(subscript)) {
      reach += std::abs(static_cast<double>(step_along(program, form, index).value_or(1))) * (length(index) - 1);
    }
    overlap *= std::max(elements_of(subscript) / reach, 1.0);
  }
  return overlap;
}

double Workload::reuse_of(const Operand& operand, const RegisterTile& tile) const {
  double reuse = terms * results / operand.elements;
  const auto shared_by = [&](std::optional<IndexId> index, int span) {
    if (index && !varies(operand, index)) reuse /= std::min<double>(span, length(*index));
  };
  shared_by(tile.axis, tile.columns * tile.width);
  shared_by(tile.row_axis, tile.rows);
  return reuse;
}

const Packing* packing_of(const Operand& operand, const RegisterTile& tile) {
  const auto found = std::find_if(tile.packings.begin(), tile.packings.end(),
                                  [&](const Packing& packing) { return packing.operand == operand.expr; });
  return found == tile.packings.end() ? nullptr : &*found;
}

}  // namespace arrayjit::compiler::cpu
