#pragma once

#include "compiler/cpu/register_tile.hpp"
#include "compiler/emit/reduction.hpp"

namespace arrayjit::compiler::cpu {

/// Some of a reduction's terms, for some of its results, and where they go.
struct Fold {
  ExprId reduction;
  ExprId body;  ///< The reduction's own, or that with parts of it already in scratch memory.
  Box box;      ///< Has the free and the bound indices.
  PartialPlace place;
  ir::Value is_first;  ///< Whether `place` holds no terms yet.
};

/// Emits one chunk of a fold: packs its operands, and runs the register tile over all of its results.
void emit_chunk(Frame& frame, Fold chunk, const RegisterTile& tile);

}  // namespace arrayjit::compiler::cpu
