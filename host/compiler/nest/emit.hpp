#pragma once

#include "compiler/emit/reduction.hpp"
#include "compiler/nest/schedule.hpp"

/// Instructions for a nest.
namespace arrayjit::compiler::nest {

EmittedKernel emit_kernel(Program& program, const Target& target, const Schedule& schedule);

/// Some consecutive values of an index.
struct Stretch {
  ir::Value start;
  ir::Value length;  ///< Not negative.
};

/// What the statements of a nest share.
struct State {
  Frame& frame;
  std::map<IndexId, Stretch> tile = {};
  std::map<ArrayId, ir::Value> variables = {};  ///< Of the scalars that are written.
  std::function<void()> on_failure = {};

  /// Lets expressions read the value that a scalar has now.
  void expose(ArrayId scalar) const;
};

/// For a `Phase` and all inside it.
void emit_sweep(const State& state, const Step& step);

}  // namespace arrayjit::compiler::nest
