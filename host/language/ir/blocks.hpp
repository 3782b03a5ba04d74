#pragma once

#include <concepts>
#include <type_traits>
#include <vector>

#include "language/ir/program.hpp"

/// Walking loops and branches. Each function takes a constant node or block, or one to change.
namespace arrayjit::language {

template <typename T, typename Plain>
concept MaybeConst = std::same_as<std::remove_const_t<T>, Plain>;

/// Calls `take` for each block directly inside a node.
void for_each_body(MaybeConst<Node> auto& node, const auto& take) {
  if (auto* loop = std::get_if<For>(&node)) take(loop->body);
  if (auto* loop = std::get_if<While>(&node)) take(loop->body);
  if (auto* branch = std::get_if<If>(&node)) {
    take(branch->body);
    take(branch->otherwise);
  }
}

/// Calls `take` for each bound or condition of a node itself.
void for_each_head(MaybeConst<Node> auto& node, const auto& take) {
  if (auto* loop = std::get_if<For>(&node)) {
    take(loop->start);
    take(loop->end);
  }
  if (auto* loop = std::get_if<While>(&node)) take(loop->condition);
  if (auto* branch = std::get_if<If>(&node)) take(branch->condition);
}

/// Calls `take` for a node and for all inside it, in the order of the text.
template <MaybeConst<Node> AnyNode, typename Take>
void for_each_node(AnyNode& node, const Take& take) {
  take(node);
  for_each_body(node, [&](auto& body) {
    for (auto& inner : body) for_each_node(inner, take);
  });
}

void for_each_node(MaybeConst<Block> auto& block, const auto& take) {
  for (auto& node : block) for_each_node(node, take);
}

/// `root` is a node or a block.
void for_each_statement(auto& root, const auto& take) {
  for_each_node(root, [&](auto& node) {
    if (auto* statement = std::get_if<Statement>(&node)) take(*statement);
  });
}

}  // namespace arrayjit::language
