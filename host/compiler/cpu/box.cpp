#include "compiler/cpu/box.hpp"

#include "compiler/arithmetic.hpp"

namespace arrayjit::compiler::cpu {
namespace {

using ir::Value;

void tile_loops(Frame& frame, Box& box, std::span<const IndexId> order, const Lengths& sizes, Value is_first,
                const std::function<void(const Box&, Value)>& body) {
  if (order.empty()) {
    body(box, is_first);
    return;
  }
  const Span whole = box.at(order.front());
  const std::int64_t size = sizes.at(order.front());
  const Value end = size >= whole.most() ? frame.builder.index(1) : whole.length;
  frame.builder.loop(frame.builder.index(0), end, size, [&](Value offset) {
    box[order.front()] = piece_of(whole, offset, size);
    tile_loops(frame, box, order.subspan(1), sizes, is_first & equal(offset, 0), body);
  });
  box[order.front()] = whole;
}

}  // namespace

double points_in(const Lengths& lengths) {
  double points = 1;
  for (const auto& [index, length] : lengths) points *= static_cast<double>(length);
  return points;
}

Span fixed_span(Value start, std::int64_t length) { return {start, start.builder().index(length), {length}}; }

Box with_whole(Frame& frame, Box box, const Indices& indices) {
  for (const IndexId index : indices) {
    box.try_emplace(index, fixed_span(frame.builder.index(0), frame.program.indices[index].extent));
  }
  return box;
}

Span piece_of(const Span& span, Value offset, std::int64_t size) {
  if (size >= span.most()) return span;
  std::set<std::int64_t> lengths{size};
  for (const std::int64_t length : span.possible_lengths) {
    if (length % size != 0) lengths.insert(length % size);
  }
  if (lengths.size() == 1) return fixed_span(span.start + offset, size);
  return {span.start + offset, min(span.length - offset, size), lengths};
}

Lengths lengths_of(const Box& box, const Indices& indices) {
  Lengths lengths;
  for (const IndexId index : indices) lengths[index] = box.at(index).most();
  return lengths;
}

void for_each_tile(Frame& frame, const Box& box, const Indices& order, const Lengths& sizes,
                   const std::function<void(const Box&, Value)>& body) {
  Box tile = box;
  tile_loops(frame, tile, order, sizes, frame.builder.integer({DType::boolean}, 1), body);
}

void for_each_strip(Frame& frame, const Span& span, int size, const std::function<void(Value, int)>& body) {
  ir::Builder& builder = frame.builder;
  std::set<std::int64_t> remainders;
  for (const std::int64_t length : span.possible_lengths) remainders.insert(length % size);
  const Value remainder = remainders.size() == 1 ? builder.index(*remainders.begin()) : span.length % size;
  const Value in_full_strips = span.length - remainder;

  if (in_full_strips.constant() == size) {
    body(span.start, size);
  } else if (span.most() >= size) {
    builder.loop(span.start, span.start + in_full_strips, size, [&](Value start) { body(start, size); });
  }
  for (const std::int64_t length : remainders) {
    if (length == 0) continue;
    builder.branch(equal(remainder, length), [&] { body(span.start + in_full_strips, static_cast<int>(length)); });
  }
}

std::optional<std::int64_t> shorter_strips(std::int64_t length, int size) {
  const std::int64_t shorter = round_up(length, size) - length;
  return shorter <= divide_up(length, size) ? std::optional(shorter) : std::nullopt;
}

void for_each_even_strip(Frame& frame, const Span& span, int size, const std::function<void(Value, int)>& body) {
  const std::set<std::int64_t>& lengths = span.possible_lengths;
  if (!std::all_of(lengths.begin(), lengths.end(), [&](std::int64_t n) { return shorter_strips(n, size); }) ||
      std::all_of(lengths.begin(), lengths.end(), [&](std::int64_t n) { return n % size == 0; })) {
    for_each_strip(frame, span, size, body);
    return;
  }
  ir::Builder& builder = frame.builder;
  const Value in_shorter = ((span.length + (size - 1)) / size * size - span.length) * (size - 1);
  const auto emit = [&](Value begin, Value end, int length) {
    builder.loop(begin, end, length, [&](Value offset) { body(span.start + offset, length); });
  };
  emit(builder.index(0), span.length - in_shorter, size);
  emit(span.length - in_shorter, span.length, size - 1);
}

void for_each_point(Frame& frame, const Box& box, std::span<const IndexId> order, const Point& outer,
                    const std::function<void(const Point&)>& body) {
  if (order.empty()) {
    body(outer);
    return;
  }
  for_each_strip(frame, box.at(order.front()), 1, [&](Value at, int) {
    for_each_point(frame, box, order.subspan(1), outer.with(order.front(), at), body);
  });
}

void for_each_vector(Frame& frame, const Box& box, const Indices& order, std::optional<IndexId> axis, int width,
                     const std::function<void(const Point&)>& body) {
  for_each_point(frame, box, without(order, axis), {}, [&](const Point& point) {
    if (!axis) {
      body(point);
      return;
    }
    for_each_strip(frame, box.at(*axis), width, [&](Value start, int length) {
      body(point.with(Lanes{axis, width, length}, start));
    });
  });
}

Indices without(Indices indices, std::optional<IndexId> index) {
  std::erase(indices, index);
  return indices;
}

}  // namespace arrayjit::compiler::cpu
