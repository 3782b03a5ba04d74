#include "compiler/plan/inliner.hpp"

#include "compiler/running.hpp"

namespace arrayjit::compiler {
namespace {

/// Each inlining goes over the whole of its reader, so one this long takes in nothing.
constexpr std::size_t most_reader_nodes = 2048;
/// An intermediate is oversized if it has this many times the elements of the largest input or output.
constexpr double oversize_ratio = 16;

}  // namespace

double data_size(const Program& program) {
  std::int64_t largest = 0;
  for (const language::ArrayDecl& array : program.arrays) {
    if (array.role != Role::tmp) largest = std::max(largest, array.elements());
  }
  return static_cast<double>(largest);
}

double oversize_of(const Program& program) { return std::max(least_oversize, oversize_ratio * data_size(program)); }

Inliner::Inliner(Program& program, Statements& statements) : program_(program), statements_(statements) {
  for (std::size_t at = 0; at < statements.size(); ++at) {
    writers_[statements[at].target].push_back(at);
    is_long_.push_back(node_count(program, statements[at].value) > most_reader_nodes);
    for (const ExprId load : loads_in(program, statements[at])) readers_[program[load].array()].insert(at);
  }
}

std::optional<std::vector<Use>> Inliner::uses_of(std::size_t at) {
  const Statement& producer = statements_[at];
  if (!is_definition(producer) || program_.arrays[producer.target].mode == MemoryMode::local) return std::nullopt;
  std::vector<Use> uses;
  for (const std::size_t reader : readers_[producer.target]) {
    if (is_long_[reader]) return std::nullopt;
    const Statement& consumer = statements_[reader];
    // A schedule finds reductions only in the value, where a colliding update has its subscripts again.
    const bool needs_plain_values = reads(program_, place_of(program_, consumer), producer.target) &&
                                    !(consumer.collides && reads(program_, consumer.value, producer.target));
    if (reader <= at ||
        (program_.contains_reduction(producer.value) && (needs_plain_values || scan_in(program_, consumer.value)))) {
      return std::nullopt;
    }
    const double evaluations = iterations(program_, consumer.indices);
    for (const ExprId subscript : consumer.subscripts) find_uses(subscript, producer.target, reader, evaluations, uses);
    find_uses(consumer.value, producer.target, reader, evaluations, uses);
  }
  // The last reader may have no use of its own, and need the target only for a reduction's limit.
  const std::set<std::size_t>& readers = readers_[producer.target];
  if (!readers.empty() && inputs_change(at, *readers.rbegin())) return std::nullopt;
  return uses;
}

void Inliner::inline_into(std::size_t at, const std::vector<Use>& uses) {
  const Statement& producer = statements_[at];
  const ExprId formula = uses.size() == 1 ? producer.value : rewrite(program_, producer.value, [&](ExprId id) {
    if (program_[id].op != Op::reduce) return id;
    Expr reduction = program_[id];
    reduction.is_pinned = true;
    return program_.add(std::move(reduction));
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

bool Inliner::is_definition(const Statement& statement) {
  if (program_.arrays[statement.target].role != Role::tmp || writers_[statement.target].size() != 1) return false;
  return covers_target(program_, statement) && has_bare_indices(program_, statement) &&
         !scan_in(program_, statement.value);
}

bool Inliner::inputs_change(std::size_t at, std::size_t until) {
  const std::vector<ExprId> loads = loads_in(program_, statements_[at].value);
  return std::any_of(loads.begin(), loads.end(), [&](ExprId load) {
    const std::vector<std::size_t>& writers = writers_[program_[load].array()];
    const auto next = std::upper_bound(writers.begin(), writers.end(), at);
    return next != writers.end() && *next < until;
  });
}

void Inliner::find_uses(ExprId root, ArrayId array, std::size_t statement, double evaluations,
                        std::vector<Use>& uses) const {
  visit(program_, root, [&](ExprId id) {
    const Expr& expr = program_[id];
    if (expr.op == Op::load && expr.array() == array) uses.push_back({statement, id, evaluations});
    if (expr.op != Op::reduce) return true;
    const double terms = iterations(program_, bound_indices(program_, id));
    find_uses(expr.operands[0], array, statement, evaluations * terms, uses);
    return false;
  });
}

}  // namespace arrayjit::compiler
