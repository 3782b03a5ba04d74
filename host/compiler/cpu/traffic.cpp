#include "compiler/cpu/traffic.hpp"

#include <cmath>
#include <set>
#include <utility>

#include "compiler/arithmetic.hpp"

namespace arrayjit::compiler::cpu {
namespace {

/// Starting a new run of consecutive elements costs about as much as streaming this many.
constexpr double elements_per_jump = 32;
/// An element from memory takes about as long as eight operations on one.
constexpr double traffic_per_operation = 1.0 / 8;
/// A partial result is written, read back and merged.
constexpr double traffic_per_partial = 4;
/// Fetching an array that stays in L2 counts for this much.
constexpr double cached_traffic = 0.1;

}  // namespace

double bytes_reached(const Program& program, ExprId access) {
  return iterations(program, program.free_indices(access)) * static_cast<double>(size_of(program[access].type));
}

void Traffic::add(const Formula& formula, const std::vector<ArrayId>& ignored) {
  add_shared_formulas(formula.value);
  std::vector<ExprId> accesses = loads_in(program_, formula.value);
  if (formula.place) accesses.push_back(*formula.place);
  std::set<std::pair<ArrayId, Steps>> seen;  // Neighbouring loads are one stream.
  for (const ExprId access : accesses) {
    const ArrayId array = program_[access].array();
    if (contains(ignored, array) || !seen.emplace(array, steps_of(access)).second) continue;
    const bool is_cached = bytes_reached(program_, access) <= static_cast<double>(target_.l2_bytes) / 4;
    streams_.push_back({steps_of(access), is_cached ? cached_traffic : 1});
  }
}

void Traffic::add_partials(const Indices& results) { add_stream_along(results, traffic_per_partial); }

double Traffic::pieces(IndexId axis, const Lengths& sizes) const {
  return static_cast<double>(divide_up(lengths_.at(axis), sizes.at(axis)));
}

double Traffic::with_tiles(const Lengths& sizes) const {
  double total = 0;
  for (const Stream& stream : streams_) {
    const Run run = run_of(stream, sizes);
    double elements = stream.weight * elements_of(stream) * (run.length + elements_per_jump) / run.used;
    for (const IndexId axis : axes_) elements *= stream.steps.contains(axis) ? 1 : pieces(axis, sizes);
    total += elements;
  }
  return total;
}

bool Traffic::keeps_runs(const Lengths& before, const Lengths& after, double least_elements, double long_enough) const {
  return std::all_of(streams_.begin(), streams_.end(), [&](const Stream& stream) {
    return stream.weight != 1 || elements_of(stream) < least_elements ||
           run_of(stream, after).length >= std::min(run_of(stream, before).length, long_enough);
  });
}

void Traffic::add_stream_along(const Indices& indices, double weight) {
  streams_.push_back({{}, weight});
  for (const IndexId index : indices) streams_.back().steps[index] = 1;
}

/// A costly part that is the same along an axis is computed again for each piece of it, much as an array is fetched.
void Traffic::add_shared_formulas(ExprId value) {
  visit(program_, value, [&](ExprId id) {
    if (id == value || depends_on_all(program_, id, axes_)) return true;
    const double cost = cost_of(program_, id);
    if (cost > cheap_cost) add_stream_along(program_.free_indices(id), cost * traffic_per_operation);
    return false;
  });
}

Traffic::Steps Traffic::steps_of(ExprId access) const {
  const language::Affine offset = offset_form(program_, access);
  Steps steps;
  for (const IndexId index : program_.free_indices(access)) {
    steps[index] = step_along(program_, offset, index).value_or(0);
  }
  return steps;
}

Traffic::Run Traffic::run_of(const Stream& stream, const Lengths& sizes) const {
  std::multimap<double, IndexId> by_step;
  for (const auto& [index, step] : stream.steps) by_step.emplace(std::abs(static_cast<double>(step)), index);
  Run run;
  for (const auto& [step, index] : by_step) {
    if (step > std::max(run.length, elements_per_line)) break;
    const auto count = static_cast<double>(length_in(program_, sizes, index));
    run.length = std::max(run.length, step * count);
    run.used = std::min(run.used * count, run.length);
  }
  return run;
}

double Traffic::elements_of(const Stream& stream) const {
  double elements = 1;
  for (const auto& [index, step] : stream.steps) elements *= static_cast<double>(length_in(program_, lengths_, index));
  return elements;
}

}  // namespace arrayjit::compiler::cpu
