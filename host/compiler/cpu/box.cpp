#include "compiler/cpu/box.hpp"

#include "compiler/arithmetic.hpp"

namespace arrayjit::compiler::cpu {

using ir::Value;

Span fixed_span(Value start, std::int64_t length) { return {start, start.builder().index(length), {length}}; }

Span whole_span(Frame& frame, IndexId index) {
  return fixed_span(frame.builder.index(0), frame.program.indices[index].extent);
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

Hull hull_of(Frame& frame, const Box& box) {
  Hull hull(frame);
  for (const auto& [index, span] : box) hull.set(index, span.start, span.start + span.length - 1);
  return hull;
}

std::pair<Value, Value> offsets_in(const Span& span, const Stretch& stretch, const Hull& hull, std::int64_t size) {
  const Value zero = span.start.builder().index(0);
  return {stretch.start ? max(hull.lowest(*stretch.start) - span.start, zero) / size * size : zero,
          stretch.end ? min(hull.highest(*stretch.end) - span.start, span.length) : span.length};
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
  for_each_point(frame, box, order, {}, [&](const Point& point) {
    if (!axis) {
      body(point);
      return;
    }
    for_each_strip(frame, box.at(*axis), width, [&](Value start, int length) {
      body(point.with(Lanes{axis, width, length}, start));
    });
  });
}

}  // namespace arrayjit::compiler::cpu
