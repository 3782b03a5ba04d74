#pragma once

#include <map>
#include <string>
#include <vector>

#include "compiler/access.hpp"
#include "compiler/ir/value.hpp"

namespace arrayjit::compiler {

/// Where a kernel finds the elements of an array, or of the tile of it that exists.
struct View {
  Layout layout;
  ir::Value buffer;
  std::vector<ir::Value> origin;  ///< The subscripts of the buffer's first element.
  ir::Value start = {};           ///< Where in the buffer this thread's part begins, if it has one of its own.
  ir::Value held = {};            ///< Instead of all else: the one element that this thread can ask for.
};

/// A finished kernel, and what a launch of it needs.
struct EmittedKernel {
  ir::Kernel code;
  std::vector<ArrayId> buffers;
  std::int64_t groups;
  std::int64_t rounds = 1;
};

/// One kernel in the making: its instructions, and the memory that they can reach.
class Frame {
public:
  Frame(Program& source, const Target& machine) : program(source), target(machine) {}

  Program& program;
  const Target& target;
  ir::Builder builder;

  /// An array that has not been given a view becomes one of the kernel's buffers.
  const View& view(ArrayId array);
  void set_view(ArrayId array, View view) { views_[array] = std::move(view); }
  /// One of the kernel's buffers, as unsigned integers of the same width.
  ir::Value as_bits(ArrayId array);

  EmittedKernel finish(std::int64_t groups) const;

private:
  std::map<ArrayId, View> views_;
  std::vector<ArrayId> buffers_;
};

}  // namespace arrayjit::compiler
