#pragma once

#include <functional>
#include <map>
#include <set>

#include "compiler/emit/evaluate.hpp"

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

/// A length for each of some indices.
using Lengths = std::map<IndexId, std::int64_t>;

/// Their product.
double points_in(const Lengths& lengths);

Span fixed_span(ir::Value start, std::int64_t length);
/// `box`, with all the values of those `indices` that it does not have.
Box with_whole(Frame& frame, Box box, const Indices& indices);
/// The piece of at most `size` values that starts at `offset`, a multiple of `size`.
Span piece_of(const Span& span, ir::Value offset, std::int64_t size);
/// The most values that each of `indices` has in `box`.
Lengths lengths_of(const Box& box, const Indices& indices);

/// Loops over tiles of `box`, cut to `sizes` along each of `order`, outermost first. Tells `body` which is the first.
void for_each_tile(Frame& frame, const Box& box, const Indices& order, const Lengths& sizes,
                   const std::function<void(const Box& tile, ir::Value is_first)>& body);

/// Loops over `span` in strips of `size`. `body` is emitted again for each shorter strip that there may be at the end.
void for_each_strip(Frame& frame, const Span& span, int size,
                    const std::function<void(ir::Value start, int length)>& body);

/// The same, but where it can, with strips of `size` and of one less, so that none is much too short.
void for_each_even_strip(Frame& frame, const Span& span, int size,
                         const std::function<void(ir::Value start, int length)>& body);

/// How many strips of one less than `size` make up `length` with others of `size`, if the fewest strips can.
std::optional<std::int64_t> shorter_strips(std::int64_t length, int size);

/// Loops over the values that `order` has in `box`, outermost first.
void for_each_point(Frame& frame, const Box& box, std::span<const IndexId> order, const Point& outer,
                    const std::function<void(const Point&)>& body);

/// The same, and innermost over `axis` in vectors of `width`.
void for_each_vector(Frame& frame, const Box& box, const Indices& order, std::optional<IndexId> axis, int width,
                     const std::function<void(const Point&)>& body);

Indices without(Indices indices, std::optional<IndexId> index);

}  // namespace arrayjit::compiler::cpu
