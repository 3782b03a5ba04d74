#pragma once

#include "compiler/emit/evaluate.hpp"

namespace arrayjit::compiler {

/// Emits `search`, an `Op::match`, for one key. With workgroups, other threads may be doing the same.
void emit_match(Frame& frame, Evaluator& at, ExprId first_bucket, ExprId search);

}  // namespace arrayjit::compiler
