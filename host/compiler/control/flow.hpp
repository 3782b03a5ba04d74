#pragma once

#include <set>

#include "compiler/expressions.hpp"
#include "language/ir/blocks.hpp"

/// How values flow through loops and branches.
namespace arrayjit::compiler {

using language::Block;
using language::CounterId;
using language::For;
using language::If;
using language::Node;
using language::While;

using Arrays = std::set<ArrayId>;

struct Effects {
  Arrays exposed;   ///< Those whose earlier values may be read.
  Arrays replaced;  ///< Those whose earlier values are all gone afterwards.
  Arrays written;
};

Effects effects_of(const Program& program, std::span<const Node> nodes);

/// The arrays whose values matter before some nodes, given those that do after them.
Arrays live_before(const Program& program, std::span<const Node> nodes, Arrays live);

/// The arrays whose values matter at the end of a body of `node`, given those that do after the node.
Arrays live_after_body(const Program& program, const Node& node, Arrays live);

/// Calls `enter` for each part of each statement, bound and condition.
void visit_all(const Program& program, std::span<const Node> nodes, const std::function<void(ExprId)>& enter);

/// Rewrites each statement, bound and condition.
void rewrite_all(Program& program, std::span<Node> nodes, const std::function<ExprId(ExprId)>& rule);

/// Makes some nodes read and write one array in place of another. `leading` are the subscripts of its further axes.
void redirect(Program& program, std::span<Node> nodes, ArrayId from, ArrayId to,
              const std::vector<ExprId>& leading = {});

/// A new intermediate with the name, type and shape of another array.
ArrayId add_like(Program& program, ArrayId array, Role role, std::string_view suffix = {});

/// A statement as loops over some of its indices, which leave no two updates of one element in a round. The loops have
/// the ranges that its guard says. `depth` counts the `For`s around it.
Block in_turn(Program& program, Statement statement, const Indices& looped, std::size_t depth);

inline bool is_statement(const Node& node) { return std::holds_alternative<Statement>(node); }

/// Cuts a block into *runs* of consecutive statements, and single loops and branches.
std::vector<std::span<Node>> runs_of(Block& block);

Statements statements_in(std::span<const Node> nodes);

/// Passes each run of a block, at any depth, through `change`.
void change_runs(Block& block, const std::function<void(Statements&)>& change);

}  // namespace arrayjit::compiler
