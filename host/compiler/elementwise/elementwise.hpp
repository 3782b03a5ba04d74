#pragma once

#include <span>

#include "compiler/ir/value.hpp"
#include "compiler/target.hpp"
#include "language/ir/expr.hpp"

/// The language's operations on single elements, as instructions. Operands may be scalars, vectors or a mixture, and
/// a lane's result is the same bits whichever they are, and whatever the other lanes hold. Any operand is safe.
namespace arrayjit::compiler {

/// The element type that holds a `type` in memory: narrow floats are their bits, and bool is u8. Values in registers
/// have that type too, except that a bool is a condition.
DType storage_type(DType type);

/// Emits any operation but a cast or one of structure.
ir::Value emit_operation(language::Op op, std::span<const ir::Value> operands, const Target& target);

ir::Value emit_cast(ir::Value value, DType from, DType to);

}  // namespace arrayjit::compiler
