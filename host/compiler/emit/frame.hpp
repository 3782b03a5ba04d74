#pragma once

#include <map>
#include <string>
#include <vector>

#include "compiler/expressions.hpp"
#include "compiler/ir/value.hpp"
#include "compiler/target.hpp"
#include "language/affine.hpp"

namespace arrayjit::compiler {

/// Where a kernel finds the elements of an array, or of the tile of it that exists.
struct View {
  ir::Value buffer;
  Strides strides;
  std::vector<ir::Value> origin;  ///< The subscripts of the buffer's first element.
  std::int64_t size;              ///< In elements.
  bool reads_may_overrun;         ///< A whole vector may be loaded where only its first lanes are wanted.
  bool writes_may_overrun;        ///< And stored: what follows each row is padding.
  ir::Value start = {};           ///< Where in the buffer this thread's part begins, if it has one of its own.
  ir::Value held = {};            ///< Instead of all else: the one element that this thread can ask for.
};

/// The part of one axis that a scratch buffer holds.
struct Window {
  ir::Value start;
  std::int64_t length;
};

/// A finished kernel, and what a launch of it needs.
struct ScheduledKernel {
  ir::Kernel code;
  std::vector<ArrayId> buffers;
  std::int64_t groups;
  std::vector<std::string> notes;  ///< The schedule's choices, for `explain`.
  std::int64_t rounds = 1;
};

/// One kernel in the making: its instructions, and the memory that they can reach.
class Frame {
public:
  Frame(Program& source, const Target& machine) : program(source), target(machine) {}

  Program& program;
  const Target& target;
  ir::Builder builder;

  /// An array that has not been put in scratch becomes one of the kernel's buffers.
  const View& view(ArrayId array);
  void set_view(ArrayId array, View view) { views_[array] = std::move(view); }
  /// Whether an array is too large to be in L2. Scratch memory is taken to be there.
  bool is_beyond_cache(ArrayId array);
  /// One of the kernel's buffers, as unsigned integers of the same width.
  ir::Value as_bits(ArrayId array);
  /// The offset of an access from its view's origin, as strides times subscripts.
  language::Affine offset_form(ExprId access);

  /// Gives an array scratch memory, with the axis `innermost` contiguous. `written_whole` promises that each row is
  /// only ever written from start to end.
  void put_in_scratch(ArrayId array, const std::vector<Window>& windows, std::size_t innermost, bool written_whole);
  /// Runs `body`, and then takes back the scratch memory that it was given.
  void scratch_scope(const ir::Builder::Body& body);

  void note(std::string text);
  ScheduledKernel finish(std::string hint, std::int64_t groups) const;

private:
  std::map<ArrayId, View> views_;
  std::vector<ArrayId> buffers_;
  std::int64_t scratch_used_ = 0;
  std::int64_t scratch_peak_ = 0;
  std::vector<std::string> notes_;
};

}  // namespace arrayjit::compiler
