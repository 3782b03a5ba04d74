#include "compiler/plan/inliner.hpp"
#include "compiler/plan/passes.hpp"

namespace arrayjit::compiler {
namespace {

/// Larger formulas are left to grouping. This keeps compile time linear, and kernels within the registers.
constexpr std::size_t most_inlined_nodes = 96;
/// A statement takes in costly formulas only until it has about this much code, since it cannot be parted again.
constexpr double most_absorbed_code = 1600;
/// All the copies of a cheap formula together cost no more than one trip through main memory.
constexpr double most_copied_cost = 3 * cheap_cost;
/// This many results of a reduction fit in one tile of registers, which computes what they have in common once.
constexpr double most_shared_repeats = 4;
/// Under subscripts that are not bare, each result of a contraction may take this many times as long.
constexpr double most_loss_of_structure = 8;
/// A value that is needed this often is as good as a constant.
constexpr double many_repeats = 16;
/// A small array that is read that often is stored, if its formula costs more than this.
constexpr double most_repeated_cost = 4;
constexpr double most_cached_elements = 1e5;

bool has_bare_subscripts(const Program& program, ExprId load) {
  const std::vector<ExprId>& subscripts = program[load].operands;
  return std::all_of(subscripts.begin(), subscripts.end(), [&](ExprId subscript) {
    return as_index(program, subscript) || program.free_indices(subscript).empty();
  });
}

/// The cost of one element, where what is the same for many is computed once for them all.
double amortized_cost(const Program& program, const Statement& producer) {
  double cost = cost_of(program, producer.value);
  visit(program, producer.value, [&](ExprId id) {
    const double share = iterations(program, program.free_indices(id)) / iterations(program, producer.indices);
    cost -= share < 1 / many_repeats ? own_cost(program, id) : 0;
    return !is_access(program[id]);
  });
  return cost;
}

bool is_set_virtual(const Program& program, const Statement& statement) {
  return program.arrays[statement.target].mode == MemoryMode::virtual_array;
}

std::optional<std::string_view> reason_to_inline(const Program& program, const Statements& statements,
                                                 const Statement& producer, const std::vector<Use>& uses) {
  const std::size_t nodes = node_count(program, producer.value);
  if (is_set_virtual(program, producer) && nodes <= most_recomputed_nodes) return "its memory mode says so";
  if (nodes > most_inlined_nodes) return std::nullopt;
  const bool reduces = program.contains_reduction(producer.value);
  // A wider element costs more to store and fetch, too. But a place to update is worked out without vectors.
  const auto is_place = [&](const Use& use) {
    const Statement& reader = statements[use.statement];
    return reader.collides && std::ranges::any_of(reader.subscripts, [&](ExprId subscript) {
             return reads(program, subscript, producer.target);
           });
  };
  const double width = size_of(program[producer.value].type) == 8 && std::ranges::none_of(uses, is_place) ? 2 : 1;
  const double cost = cost_of(program, producer.value) / width;
  const auto is_full = [&](const Use& use) {
    return code_size(program, statements[use.statement].value) > most_absorbed_code;
  };
  if (cost > cheap_cost && uses.size() == 1 && is_full(uses[0])) return std::nullopt;
  // Colliding updates take turns, and a reduction among them would lose its threads.
  const double elements = iterations(program, producer.indices);
  if (uses.size() == 1 && uses[0].evaluations <= elements) {
    const bool keeps_speed =
        has_bare_subscripts(program, uses[0].load) || uses[0].evaluations * most_loss_of_structure <= elements;
    if (!reduces || (keeps_speed && !statements[uses[0].statement].collides)) return "each element is needed once";
  }
  if (!reduces && uses.size() == 1 && uses[0].evaluations <= most_shared_repeats * elements &&
      elements > least_oversize && elements > oversize_of(program)) {
    return "it is large, and the few results that need an element share it";
  }
  if (reduces) return std::nullopt;
  const double own = amortized_cost(program, producer) / width;
  const bool is_repeated =
      elements > 1 && elements <= most_cached_elements &&
      std::ranges::any_of(uses, [&](const Use& use) { return use.evaluations >= many_repeats * elements; });
  const bool is_cheap = own <= (is_repeated ? most_repeated_cost : cheap_cost) &&
                        own * static_cast<double>(uses.size()) <= most_copied_cost;
  if (is_cheap || own <= 1) return "it is cheaper to compute than to store";
  return std::nullopt;
}

}  // namespace

void inline_producers(Program& program, Statements& statements, Inlined& inlined) {
  Inliner inliner(program, statements);
  for (std::size_t at = 0; at < statements.size(); ++at) {
    const auto uses = inliner.uses_of(at);
    const auto reason = uses ? reason_to_inline(program, statements, statements[at], *uses) : std::nullopt;
    if (!reason && is_set_virtual(program, statements[at])) {
      throw Error("'" + program.arrays[statements[at].target].name +
                  "' cannot be virtual: that takes a formula of modest size for all of its elements, whose inputs do "
                  "not change before it is read");
    }
    if (!uses || !reason) continue;
    inliner.inline_into(at, *uses);
    inlined[statements[at].target] = *reason;
  }
  std::erase_if(statements, [&](const Statement& statement) { return inlined.contains(statement.target); });
}

}  // namespace arrayjit::compiler
