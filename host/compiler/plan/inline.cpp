#include <set>

#include "compiler/plan/passes.hpp"

namespace arrayjit::compiler {
namespace {

/// Larger formulas are left to grouping. This keeps compile time linear, and kernels within the registers.
constexpr std::size_t most_inlined_nodes = 96;
/// The same, where the alternative is to store far too much.
constexpr std::size_t most_recomputed_nodes = 1024;
/// Each inlining goes over the whole of its reader, so one this long takes in nothing.
constexpr std::size_t most_reader_nodes = 2048;
/// A statement takes in costly formulas only until it has about this much code, since it cannot be parted again.
constexpr double most_absorbed_code = 1600;
/// All the copies of a cheap formula together cost no more than one trip through main memory.
constexpr double most_copied_cost = 3 * cheap_cost;
/// This many results of a reduction fit in one tile of registers, which computes what they have in common once.
constexpr double most_shared_repeats = 4;
/// An intermediate is oversized if it has this many times the elements of the routine's largest input or output...
constexpr double oversize_ratio = 16;
/// ...and more than this, which any machine has room for.
constexpr double least_oversize = 4e6;
/// Sparing one element its place may always cost this many operations.
constexpr double least_recomputing_budget = 8e6;

struct Use {
  std::size_t statement;
  ExprId load;
  double evaluations;
};

class Inliner {
public:
  Inliner(Program& program, Statements& statements) : program_(program), statements_(statements) {
    for (std::size_t at = 0; at < statements.size(); ++at) {
      writers_[statements[at].target].push_back(at);
      is_long_.push_back(node_count(program, statements[at].value) > most_reader_nodes);
      for (const ExprId load : loads_in(program, statements[at])) readers_[program[load].array()].insert(at);
    }
  }

  /// The uses of a statement's target, if its formula may stand in for all of them.
  std::optional<std::vector<Use>> uses_of(std::size_t at) {
    const Statement& producer = statements_[at];
    if (!is_definition(producer) || program_.arrays[producer.target].mode == MemoryMode::local) return std::nullopt;
    std::vector<Use> uses;
    for (const std::size_t reader : readers_[producer.target]) {
      if (is_long_[reader]) return std::nullopt;
      const Statement& consumer = statements_[reader];
      // A schedule finds reductions only in the value, where a colliding update has its subscripts again.
      const bool needs_plain_values = reads(program_, place_of(program_, consumer), producer.target) &&
                                      !(consumer.collides && reads(program_, consumer.value, producer.target));
      if (reader <= at || (needs_plain_values && program_.contains_reduction(producer.value))) return std::nullopt;
      const double evaluations = iterations(program_, consumer.indices);
      for (const ExprId subscript : consumer.subscripts)
        find_uses(subscript, producer.target, reader, evaluations, uses);
      find_uses(consumer.value, producer.target, reader, evaluations, uses);
    }
    // The last reader may have no use of its own, and need the target only for a reduction's limit.
    const std::set<std::size_t>& readers = readers_[producer.target];
    if (!readers.empty() && inputs_change(at, *readers.rbegin())) return std::nullopt;
    return uses;
  }

  void inline_into(std::size_t at, const std::vector<Use>& uses) {
    const Statement& producer = statements_[at];
    const ExprId formula = uses.size() == 1 ? producer.value : rewrite(program_, producer.value, [&](ExprId id) {
      return program_[id].op == Op::reduce ? with_flag(program_, id, ReduceFlag::pinned) : id;
    });
    for (const std::size_t reader : readers_[producer.target]) {
      rewrite(program_, statements_[reader], [&](ExprId id) {
        const Expr& load = program_[id];
        if (load.op != Op::load || load.array() != producer.target) return id;
        std::map<IndexId, ExprId> values;
        for (std::size_t axis = 0; axis < load.operands.size(); ++axis) {
          if (const auto index = as_index(program_, producer.subscripts[axis])) values[*index] = load.operands[axis];
        }
        return substitute(program_, formula, values);
      });
    }
  }

private:
  /// Whether this is the only write to an intermediate, and gives each element by a formula of its subscripts.
  bool is_definition(const Statement& statement) {
    if (program_.arrays[statement.target].role != Role::tmp || writers_[statement.target].size() != 1) return false;
    return covers_target(program_, statement) && has_bare_indices(program_, statement);
  }

  /// Whether an array that statement `at` reads is written after it and before statement `until`.
  bool inputs_change(std::size_t at, std::size_t until) {
    const std::vector<ExprId> loads = loads_in(program_, statements_[at].value);
    return std::any_of(loads.begin(), loads.end(), [&](ExprId load) {
      const std::vector<std::size_t>& writers = writers_[program_[load].array()];
      const auto next = std::upper_bound(writers.begin(), writers.end(), at);
      return next != writers.end() && *next < until;
    });
  }

  void find_uses(ExprId root, ArrayId array, std::size_t statement, double evaluations, std::vector<Use>& uses) const {
    visit(program_, root, [&](ExprId id) {
      const Expr& expr = program_[id];
      if (expr.op == Op::load && expr.array() == array) uses.push_back({statement, id, evaluations});
      if (expr.op != Op::reduce) return true;
      const double terms = iterations(program_, bound_indices(program_, id));
      find_uses(expr.operands[0], array, statement, evaluations * terms, uses);
      return false;
    });
  }

  Program& program_;
  Statements& statements_;
  std::map<ArrayId, std::vector<std::size_t>> writers_;
  std::map<ArrayId, std::set<std::size_t>> readers_;
  std::vector<bool> is_long_;  ///< For each statement.
};

/// Under other subscripts, a contraction would lose the structure that its schedule relies on.
bool has_bare_subscripts(const Program& program, ExprId load) {
  const std::vector<ExprId>& subscripts = program[load].operands;
  return std::all_of(subscripts.begin(), subscripts.end(), [&](ExprId subscript) {
    return as_index(program, subscript) || program.free_indices(subscript).empty();
  });
}

bool is_set_virtual(const Program& program, const Statement& statement) {
  return program.arrays[statement.target].mode == MemoryMode::virtual_array;
}

/// The elements of the largest input or output.
double data_size(const Program& program) {
  std::int64_t largest = 0;
  for (const language::ArrayDecl& array : program.arrays) {
    if (array.role != Role::tmp) largest = std::max(largest, array.elements());
  }
  return static_cast<double>(largest);
}

double oversize_of(const Program& program) { return std::max(least_oversize, oversize_ratio * data_size(program)); }

std::optional<std::string_view> reason_to_inline(const Program& program, const Statements& statements,
                                                 const Statement& producer, const std::vector<Use>& uses) {
  const std::size_t nodes = node_count(program, producer.value);
  if (is_set_virtual(program, producer) && nodes <= most_recomputed_nodes) return "its memory mode says so";
  if (nodes > most_inlined_nodes) return std::nullopt;
  const bool reduces = program.contains_reduction(producer.value);
  // A wider element costs more to store and fetch, too.
  const double cost = cost_of(program, producer.value) / (size_of(program[producer.value].type) == 8 ? 2 : 1);
  const auto is_full = [&](const Use& use) {
    return code_size(program, statements[use.statement].value) > most_absorbed_code;
  };
  if (cost > cheap_cost && uses.size() == 1 && is_full(uses[0])) return std::nullopt;
  // Colliding updates take turns, and a reduction among them would lose its threads.
  if (uses.size() == 1 && uses[0].evaluations <= iterations(program, producer.indices) &&
      (!reduces || (has_bare_subscripts(program, uses[0].load) && !statements[uses[0].statement].collides))) {
    return "each element is needed once";
  }
  const double elements = iterations(program, producer.indices);
  if (!reduces && uses.size() == 1 && uses[0].evaluations <= most_shared_repeats * elements &&
      elements > least_oversize && elements > oversize_of(program)) {
    return "it is large, and the few results that need an element share it";
  }
  const bool is_cheap = cost <= cheap_cost && cost * static_cast<double>(uses.size()) <= most_copied_cost;
  if (!reduces && (is_cheap || cost <= 1)) return "it is cheaper to compute than to store";
  return std::nullopt;
}

/// An element may cost about one pass over the routine's data. Attention's N by N scores cost a few times D * D each,
/// which is less than the N * D of its data whenever they are oversized. A product of oversized matrices costs N * N
/// for each element of its operand, which is more; and in a chain, each would multiply the work again.
bool is_worth_recomputing(const Program& program, const Statement& producer, const std::vector<Use>& uses) {
  if (!program.contains_reduction(producer.value)) return true;
  double evaluations = 0;
  for (const Use& use : uses) evaluations += use.evaluations;
  const double repeats = evaluations / iterations(program, producer.indices);
  return (repeats - 1) * cost_of(program, producer.value) <= std::max(least_recomputing_budget, data_size(program));
}

std::set<ArrayId> find_oversized(const Program& program, const std::vector<Group>& groups) {
  const double limit = oversize_of(program);
  std::set<ArrayId> oversized;
  for (const Group& group : groups) {
    for (const Statement& statement : group.statements) {
      const double tiles = contains(group.locals, statement.target) ? iterations(program, group.rows) : 1;
      if (iterations(program, statement.indices) / tiles > limit) oversized.insert(statement.target);
    }
  }
  return oversized;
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

bool recompute_oversized(Program& program, Statements& statements, const std::vector<Group>& groups, Inlined& inlined) {
  const std::set<ArrayId> oversized = find_oversized(program, groups);
  for (Statement& statement : statements) {
    if (!oversized.contains(statement.target) || !assign_by_cases(program, statement)) continue;
    separate_versions(program, statements);
    return true;
  }
  Inliner inliner(program, statements);
  for (std::size_t at = 0; at < statements.size(); ++at) {
    const Statement& producer = statements[at];
    if (!oversized.contains(producer.target) || node_count(program, producer.value) > most_recomputed_nodes) continue;
    if (const auto uses = inliner.uses_of(at); uses && is_worth_recomputing(program, producer, *uses)) {
      inliner.inline_into(at, *uses);
      inlined[producer.target] = "it is too large to store, so each reader computes it again";
      statements.erase(statements.begin() + static_cast<std::ptrdiff_t>(at));
      return true;
    }
  }
  return false;
}

}  // namespace arrayjit::compiler
