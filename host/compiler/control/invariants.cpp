#include "compiler/control/passes.hpp"
#include "compiler/plan/checks.hpp"
#include "compiler/plan/inliner.hpp"
#include "compiler/running.hpp"

namespace arrayjit::compiler {
namespace {

/// Makes the tables of one loop.
class Tabulator {
public:
  Tabulator(Program& program, Node& loop, Block& before)
      : program_(program), before_(before), written_(effects_of(program, {&loop, 1}).written) {
    for_each_node(loop, [&](const Node& node) {
      if (const auto* counted = std::get_if<For>(&node)) counters_.insert(counted->counter);
    });
  }

  ExprId operator()(ExprId id) {
    if (!binds_indices(program_[id].op)) return id;
    const auto [known, is_new] = known_.try_emplace(id, id);
    if (is_new) known->second = sorts(program_[id].op) ? sorted(id) : running(id);
    return known->second;
  }

private:
  /// The counters of this loop and those inside it that an expression uses. Nothing if it must stay in the loop.
  std::optional<std::set<CounterId>> counters_in(ExprId root) const {
    std::set<CounterId> used;
    bool can_leave = !has_checks(program_, root);
    visit(program_, root, [&](ExprId id) {
      const Expr& expr = program_[id];
      if (expr.op == Op::counter && counters_.contains(expr.counter())) used.insert(expr.counter());
      can_leave = can_leave && expr.op != Op::previous && (expr.op != Op::load || !written_.contains(expr.array()));
      return can_leave;
    });
    return can_leave ? std::optional(used) : std::nullopt;
  }

  ExprId sorted(ExprId id) {
    if (counters_in(id) == std::set<CounterId>{}) return looked_up(id, id, {});
    Expr sort = program_[id];
    const ExprId rank = sort.operands[3];
    const std::int64_t length = program_.indices[program_[sort.operands[1]].index()].extent;
    if (length == 0 || program_[sort.operands[2]].op != Op::constant) return id;
    const IndexId each =
        program_.indices.add({"rank", std::clamp<std::int64_t>(program_.range(rank).high, 0, length - 1) + 1});
    sort.operands[3] = program_.index(each);
    const ExprId all = program_.add(std::move(sort));
    return counters_in(all) == std::set<CounterId>{} ? looked_up(id, all, {{each, rank}}) : id;
  }

  ExprId running(ExprId id) {
    const auto used = counters_in(id);
    if (!used || used->size() != 1) return id;
    const language::Counter counter = program_.counters[*used->begin()];
    const ExprId variable = program_.counter(*used->begin());
    if (!counter.range.within({0, static_cast<std::int64_t>(oversize_of(program_))})) return id;
    const IndexId each = program_.indices.add({counter.name, counter.range.high + 1});
    const ExprId all = replace(program_, id, {{variable, program_.index(each)}});
    return running_parts(program_, all).empty() ? id : looked_up(id, all, {{each, variable}});
  }

  /// A read from a table of `all`, with values for some of its indices. `id` itself if the table would be too large.
  ExprId looked_up(ExprId id, ExprId all, const std::map<IndexId, ExprId>& values) {
    Indices indices;
    std::map<IndexId, ExprId> renamed;
    std::vector<ExprId> subscripts;
    for (const IndexId index : program_.free_indices(all)) {
      indices.push_back(program_.indices.add(program_.indices[index]));
      renamed[index] = program_.index(indices.back());
      subscripts.push_back(values.contains(index) ? values.at(index) : program_.index(index));
    }
    if (iterations(program_, indices) > oversize_of(program_)) return id;
    const Statement table = define_intermediate(program_, "table", indices, substitute(program_, all, renamed));
    before_.emplace_back(table);
    return program_.load(table.target, subscripts);
  }

  Program& program_;
  Block& before_;
  Arrays written_;
  std::set<CounterId> counters_;
  std::map<ExprId, ExprId> known_;
};

}  // namespace

void tabulate_ahead_of_loops(Program& program, Block& block) {
  Block result;
  for (Node& node : block) {
    if (std::holds_alternative<For>(node) || std::holds_alternative<While>(node)) {
      Tabulator tabulator(program, node, result);
      for_each_body(node, [&](Block& body) { rewrite_all(program, body, std::ref(tabulator)); });
    }
    for_each_body(node, [&](Block& body) { tabulate_ahead_of_loops(program, body); });
    result.push_back(std::move(node));
  }
  block = std::move(result);
}

}  // namespace arrayjit::compiler
