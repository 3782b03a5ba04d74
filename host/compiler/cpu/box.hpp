#pragma once

#include <functional>
#include <map>
#include <set>

#include "compiler/emit/hull.hpp"

/// Boxes of index values, and the loops that cut them up.
namespace arrayjit::compiler::cpu {

/// A stretch of an index's values. Sizes are fixed, so a stretch can have only a few lengths, and code for its ragged
/// end is made for each of them in advance.
struct Span {
  ir::Value start;
  ir::Value length;
  std::set<std::int64_t> possible_lengths;

  std::int64_t most() const { return *possible_lengths.rbegin(); }
};

using Box = std::map<IndexId, Span>;

Span fixed_span(ir::Value start, std::int64_t length);
Span whole_span(Frame& frame, IndexId index);
/// The piece of at most `size` values that starts at `offset`, a multiple of `size`.
Span piece_of(const Span& span, ir::Value offset, std::int64_t size);

Hull hull_of(Frame& frame, const Box& box);

/// The offsets in `span`, from a multiple of `size` to below an end, that meet a stretch somewhere in a hull.
std::pair<ir::Value, ir::Value> offsets_in(const Span& span, const Stretch& stretch, const Hull& hull,
                                           std::int64_t size);

/// Loops over `span` in strips of `size`. `body` is emitted again for each shorter strip that there may be at the end.
void for_each_strip(Frame& frame, const Span& span, int size,
                    const std::function<void(ir::Value start, int length)>& body);

/// The same, but where it can, with strips of `size` and of one less, so that none is much too short.
void for_each_even_strip(Frame& frame, const Span& span, int size,
                         const std::function<void(ir::Value start, int length)>& body);

/// Loops over the values that `order` has in `box`, outermost first.
void for_each_point(Frame& frame, const Box& box, std::span<const IndexId> order, const Point& outer,
                    const std::function<void(const Point&)>& body);

/// The same, and innermost over `axis` in vectors of `width`.
void for_each_vector(Frame& frame, const Box& box, const Indices& order, std::optional<IndexId> axis, int width,
                     const std::function<void(const Point&)>& body);

}  // namespace arrayjit::compiler::cpu
