#include "compiler/gpu/schedule.hpp"

#include <fmt/format.h>

#include <bit>

#include "compiler/arithmetic.hpp"
#include "compiler/gpu/atomic.hpp"
#include "compiler/gpu/contraction.hpp"
#include "compiler/gpu/fold.hpp"
#include "compiler/gpu/grid.hpp"
#include "compiler/gpu/rows.hpp"

namespace arrayjit::compiler::gpu {
namespace {

/// What one thread gets done in the few microseconds that another launch would cost.
constexpr double work_per_launch = 1000;
/// With fewer groups for each processor than this, a reduction's terms are split, so as to have twice as many.
constexpr double least_groups = 2;
/// The terms that a thread needs in a block to repay storing a partial result.
constexpr std::int64_t least_terms_in_block = 32;

/// The terms in each block, if a reduction has too few results to occupy the device and enough terms to split.
std::optional<std::int64_t> block_length(const Program& program, const Target& target, ExprId reduction,
                                         const Mapping& mapping) {
  // A tile of registers keeps a processor busy by itself, and has many partial results to store.
  const double shortfall = (mapping.rows[0].items > 1 ? 1 : least_groups) * target.processors / mapping.groups();
  const std::int64_t terms = axis_of(program, bound_indices(program, reduction)).extent;
  const std::int64_t least = least_terms_in_block * mapping.team * std::max(mapping.terms_in_step, 1);
  if (has(program[reduction], ReduceFlag::pinned) || shortfall <= 1 || terms < 4 * least) return std::nullopt;
  const auto even = static_cast<std::uint64_t>(static_cast<double>(terms) / (2 * shortfall));
  return std::max(static_cast<std::int64_t>(std::bit_floor(even)), least);
}

/// Adds a kernel that folds each block of a reduction's terms, and gives the formula that merges their results.
ExprId fold_in_blocks(Program& program, const Target& target, const Statement& whole, Mapping mapping,
                      std::int64_t length, std::vector<ScheduledKernel>& kernels) {
  const ExprId reduction = whole.value;
  const std::string name = program.arrays[whole.target].name;
  const std::int64_t blocks = divide_up(axis_of(program, bound_indices(program, reduction)).extent, length);
  const IndexId block = program.indices.add({"block", blocks});
  Indices stored = whole.indices;
  stored.insert(stored.begin(), block);
  mapping.rows.push_back({axis_of(program, {block})});

  Workgroup group(program, target, mapping.threads());
  group.frame.note(fmt::format("folds {} blocks of terms, which the next kernel merges", blocks));
  const Reduction arithmetic(group.frame, reduction);
  const PartialPlace place = arithmetic.new_blocks(name, stored);
  const Team team = team_of(mapping);
  const std::int64_t groups = for_each_tile(group, mapping, [&](const Layout& layout) {
    const auto partials =
        fold(group, layout, reduction, {team, mapping.terms_in_step, layout.back().start * length, length});
    group.frame.builder.branch(equal(group.member(team), 0), [&] {
      for (const auto& [item, partial] : partials) {
        Evaluator at = evaluator_at(group.frame, layout, item, {});
        arithmetic.accumulate(at, place, partial, true);
      }
    });
  });
  kernels.push_back(group.finish(name, groups));

  const Binding over_blocks{block, program.integer(blocks)};
  const ExprId merged = program.reduce(program[reduction].reducer(), {&over_blocks, 1}, place.value);
  // Blocks are in order, so the first extreme is in the first block that holds one.
  return place.position ? program.cast(substitute(program, *place.position, {{block, merged}}), DType::i64) : merged;
}

void schedule_statement(Program& program, const Target& target, Statement statement,
                        std::vector<ScheduledKernel>& kernels) {
  std::map<ExprId, ExprId> merged;
  for (const ExprId reduction : outer_reductions(program, statement.value)) {
    const Indices results = used_by(program, reduction, statement.indices);
    const Statement alone = define_intermediate(program, program.arrays[statement.target].name, results, reduction);
    const Mapping mapping = map_group(program, target, {{alone}, results, {}});
    if (const auto length = block_length(program, target, reduction, mapping)) {
      merged[reduction] = fold_in_blocks(program, target, alone, mapping, *length, kernels);
    }
  }
  replace(program, statement, std::move(merged));
  kernels.push_back(emit_rows(program, target, {{statement}, statement.indices, {}}));
}

}  // namespace

std::vector<ScheduledKernel> schedule(Program& program, const Group& group, const Target& target) {
  if (group.statements.size() > 1) return {emit_rows(program, target, group)};
  const Statement& only = group.statements[0];
  const bool is_too_narrow = only.collides && size_of(program.arrays[only.target].type) < 4;
  std::vector<ScheduledKernel> kernels;
  for (const Statement& statement : is_too_narrow ? through_wider_copy(program, only) : Statements{only}) {
    schedule_statement(program, target, statement, kernels);
  }
  return kernels;
}

bool suits_one_kernel(Program& program, const Group& group, const Target& target) {
  double work = 0;
  bool has_better_schedule = false;
  for (const Statement& statement : group.statements) {
    if (statement.collides) return false;
    work += work_of(program, statement);
    has_better_schedule = has_better_schedule || map_contraction(program, target, statement) ||
                          map_transposing(program, target, statement);
  }
  if (local_bytes_per_row(program, group) > Workgroup::capacity(target, largest_group(target))) return false;
  const Mapping mapping = map_group(program, target, group);
  const double threads = mapping.groups() * mapping.threads();
  const double busy_threads = std::min(threads, least_groups * target.processors * largest_group(target));
  if (work / busy_threads <= work_per_launch / (has_better_schedule ? 4 : 1)) return true;
  return !has_better_schedule && mapping.groups() >= target.processors;
}

}  // namespace arrayjit::compiler::gpu
