#pragma once

#include "compiler/ir/value.hpp"
#include "compiler/target.hpp"
#include "language/ir/expr.hpp"

namespace arrayjit::compiler {

/// An operation of `OpKind::bits`. `b` is empty if it takes one operand, and either may be a scalar beside a vector.
ir::Value emit_bits(language::Op op, ir::Value a, ir::Value b, const Target& target);

}  // namespace arrayjit::compiler
