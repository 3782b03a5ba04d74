#pragma once

#include <map>
#include <set>
#include <string>
#include <unordered_map>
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

/// What is known to hold where instructions are being emitted, though not everywhere.
struct Certainties {
  std::map<ExprId, bool> conditions;
  std::set<ExprId> inside;  ///< Accesses that are inside their arrays.
};

/// A finished kernel, and what a launch of it needs.
struct EmittedKernel {
  ir::Kernel code;
  std::vector<ArrayId> buffers;
  std::int64_t groups;
  std::int64_t rounds = 1;
};

/// The host's loops pass their counters to kernels as further run-time indices, one for each depth.
/// Gives the depth that is kept for the loops of `in_portions`.
std::size_t add_scalars_for_counters(Program& program);
std::size_t scalar_of(const Program& program, language::CounterId counter);

/// One kernel in the making: its instructions, and the memory that they can reach.
class Frame {
public:
  Frame(Program& source, const Target& machine) : program(source), target(machine) {}

  Program& program;
  const Target& target;
  ir::Builder builder;
  Certainties certainties;
  std::map<language::CounterId, ir::Value> counters;  ///< Of the loops that are inside the kernel.

  /// An array that has not been given a view becomes one of the kernel's buffers.
  const View& view(ArrayId array);
  void set_view(ArrayId array, View view) { views_[array] = std::move(view); }
  /// One of the kernel's buffers, as unsigned integers of the same width.
  ir::Value as_bits(ArrayId array);

  // As in access.hpp, but worked out once, and with the certainties.
  const language::Affine& offset_form(ExprId access) { return facts_of(access).offset; }
  std::span<const std::size_t> straying_axes(ExprId access);
  bool may_stray(ExprId access) { return !straying_axes(access).empty(); }

  EmittedKernel finish(std::int64_t groups) const;

private:
  struct AccessFacts {
    language::Affine offset;
    std::vector<std::size_t> straying_axes;
  };

  const AccessFacts& facts_of(ExprId access);

  std::unordered_map<ExprId, AccessFacts> accesses_;
  std::map<ArrayId, View> views_;
  std::vector<ArrayId> buffers_;
};

}  // namespace arrayjit::compiler
