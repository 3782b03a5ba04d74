#pragma once

#include "compiler/emit/evaluate.hpp"

namespace arrayjit::compiler {

/// Emits `Op::match` for one key. With workgroups, other threads may be doing the same.
void emit_match(Frame& frame, Evaluator& at, const Statement& statement);

}  // namespace arrayjit::compiler
