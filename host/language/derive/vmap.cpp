#include <fmt/core.h>

#include <map>
#include <set>

#include "core/types.hpp"
#include "language/derive/rewrites.hpp"
#include "language/ir/blocks.hpp"
#include "language/ir/rewrite.hpp"
#include "language/limits.hpp"

namespace arrayjit::language {
namespace {

/// The calls never meet, so the derivative of one call's loss by its own array is that of the total over all calls.
/// Each `grad` thus keeps a scalar loss, and all calls share one backward pass.
class Mapper {
public:
  Mapper(Program& program, std::int64_t calls) : program_(program), calls_(calls) {}

  void map(std::span<const std::string> inputs) {
    Block& body = program_.routines[0].body;
    for (const std::string& name : inputs) mapped_.insert(input_named(program_, name));
    for (const ArrayId id : program_.arrays.ids()) {
      if (program_.arrays[id].role == Role::out) mapped_.insert(id);
    }
    map_gradients(body);
    for (std::size_t known = 0; std::exchange(known, mapped_.size()) != mapped_.size();) spread(body);
    for (const ArrayId id : mapped_) add_axis(program_.arrays[id]);
    map_block(body, std::nullopt, 0);
  }

private:
  /// Visits a statement, or the heads of any other node.
  void visit_own(const Node& node, const std::function<bool(ExprId)>& enter) const {
    if (const auto* statement = std::get_if<Statement>(&node)) visit(program_, *statement, enter);
    for_each_head(node, [&](ExprId head) { visit(program_, head, enter); });
  }

  void rewrite_own(Node& node, const std::function<ExprId(ExprId)>& rule) {
    if (auto* statement = std::get_if<Statement>(&node)) rewrite(program_, *statement, rule);
    for_each_head(node, [&](ExprId& head) { head = rewrite(program_, head, rule); });
  }

  /// Both arrays of a `grad` are mapped. An input that the calls share is first copied for each.
  void map_gradients(Block& body) {
    std::map<ArrayId, ArrayId> copies;
    const auto note = [&](ExprId id) {
      if (program_[id].op != Op::gradient) return true;
      for (const ExprId load : program_[id].operands) {
        const ArrayId array = program_[load].array();
        const ArrayDecl like = program_.arrays[array];
        const bool is_shared = like.role == Role::in && !mapped_.contains(array);
        if (is_shared && !copies.contains(array))
          copies[array] = program_.arrays.add({like.name + "'", Role::tmp, like.type, like.shape});
        mapped_.insert(is_shared ? copies[array] : array);
        if (load == program_[id].operands[0] && !totals_.contains(array))
          totals_[array] = program_.arrays.add({like.name, Role::tmp, compute_type(like.type), {}});
      }
      return true;
    };
    for_each_node(body, [&](Node& node) { visit_own(node, note); });
    for_each_node(body, [&](Node& node) {
      rewrite_own(node, [&](ExprId id) {
        const Expr& expr = program_[id];
        const auto copy = expr.op == Op::load ? copies.find(expr.array()) : copies.end();
        return copy == copies.end() ? id : program_.load(copy->second, expr.operands);
      });
    });
    for (const auto& [input, copy] : copies) {
      Statement statement = filling(program_, copy);
      statement.value = program_.load(input, statement.subscripts);
      body.emplace(body.begin(), std::move(statement));
    }
  }

  bool varies(const Node& node) const {
    bool found = false;
    visit_own(node, [&](ExprId id) {
      found = found || (program_[id].op == Op::load && mapped_.contains(program_[id].array()));
      return !found;
    });
    return found;
  }

  void spread(const Block& body) {
    for_each_node(body, [&](const Node& node) {
      if (varies(node)) for_each_statement(node, [&](const Statement& inner) { mapped_.insert(inner.target); });
    });
  }

  void add_axis(ArrayDecl& array) const {
    const bool fits =
        array.shape.size() < max_rank && calls_ <= max_array_bytes / std::max<std::int64_t>(array.bytes(), 1);
    array.shape.insert(array.shape.begin(), calls_);
    if (!fits) throw Error(fmt::format("vmap: {} is too large: {}", array.name, describe(array.type, array.shape)));
  }

  void select_call(Node& node, ExprId call) {
    rewrite_own(node, [&](ExprId id) {
      Expr expr = program_[id];
      if (expr.op == Op::load && mapped_.contains(expr.array())) expr.operands.insert(expr.operands.begin(), call);
      if (expr.op == Op::gradient) {
        const auto total = totals_.find(program_[expr.operands[0]].array());
        if (total != totals_.end()) expr.operands[0] = program_.load(total->second, {});
      }
      return program_.add(std::move(expr));
    });
    if (auto* statement = std::get_if<Statement>(&node))
      statement->subscripts.insert(statement->subscripts.begin(), call);
  }

  /// Sets the totals of the losses that a node writes. Inside a loop over the calls, only the present one counts.
  Block totals_after(const Node& node, std::optional<ExprId> call) {
    std::set<ArrayId> written;
    for_each_statement(node, [&](const Statement& statement) { written.insert(statement.target); });
    Block sums;
    for (const auto& [loss, total] : totals_) {
      if (!written.contains(loss)) continue;
      const Binding all{program_.indices.add({"call", calls_}), program_.integer(calls_)};
      const ExprId term =
          program_.cast(program_.load(loss, {call.value_or(program_.index(all.index))}), program_.arrays[total].type);
      sums.emplace_back(Statement{total, {}, {}, call ? term : program_.reduce(Reducer::sum, {&all, 1}, term)});
    }
    return sums;
  }

  For loop_over_calls(Node node, std::size_t depth) {
    const CounterId counter = program_.counters.add({"call", {0, std::max<std::int64_t>(calls_ - 1, 0)}, depth});
    Block body{std::move(node)};
    map_block(body, program_.counter(counter), depth + 1);
    const Block totals = totals_after(body[0], program_.counter(counter));  // A branch may pass over its loss.
    body.insert(body.begin(), totals.begin(), totals.end());
    return {counter, program_.integer(0), program_.integer(calls_), false, std::move(body)};
  }

  /// `call` is the counter of a loop over the calls, if one is around the block. `depth` loops are.
  void map_block(Block& block, std::optional<ExprId> call, std::size_t depth) {
    for (Node& node : std::exchange(block, {})) {
      Block totals;
      if (auto* statement = std::get_if<Statement>(&node)) {
        if (mapped_.contains(statement->target)) {
          if (!call) statement->indices.insert(statement->indices.begin(), program_.indices.add({"call", calls_}));
          select_call(node, call ? *call : program_.index(statement->indices[0]));
        }
        totals = totals_after(node, call);
      } else if (!call && varies(node)) {
        totals = totals_after(node, call);
        node = loop_over_calls(std::move(node), depth);
      } else {
        if (call) select_call(node, *call);
        const auto* loop = std::get_if<For>(&node);
        if (loop != nullptr) program_.counters[loop->counter].depth = depth;
        for_each_body(node, [&](Block& body) { map_block(body, call, loop != nullptr ? depth + 1 : depth); });
      }
      block.push_back(std::move(node));
      block.insert(block.end(), totals.begin(), totals.end());
    }
  }

  Program& program_;
  std::int64_t calls_;
  std::set<ArrayId> mapped_;           ///< Each call has its own row of these.
  std::map<ArrayId, ArrayId> totals_;  ///< Of each loss.
};

}  // namespace

void apply_vmap(Program& program, std::span<const std::string> inputs, std::int64_t calls) {
  Mapper(program, calls).map(inputs);
}

}  // namespace arrayjit::language
