#pragma once

#include "compiler/control/flow.hpp"

/// Which values a derivative passes through.
namespace arrayjit::compiler {

/// The positions of the operands by which an expression has a derivative.
std::vector<std::size_t> sloped_operands(const Program& program, ExprId id);

/// The arrays by whose elements an expression has a derivative. A `grad` that is still to be expanded counts as its
/// loss if `through_gradients`, and else as a constant.
Arrays slopes_of(const Program& program, ExprId root, bool through_gradients = false);

/// The arrays that one statement passes something on from.
using Sources = std::function<Arrays(const Statement&)>;

/// Adds to `arrays` each that a node computes from them, and gives those that are new.
Arrays spread_forward(const Node& node, Arrays& arrays, const Sources& sources);

/// `arrays`, and those from which a node computes any of them, at any point of it.
Arrays spread_backward(const Node& node, Arrays arrays, const Sources& sources);

}  // namespace arrayjit::compiler
