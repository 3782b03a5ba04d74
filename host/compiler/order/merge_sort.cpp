#include "compiler/order/merge_sort.hpp"

#include <bit>

#include "compiler/arithmetic.hpp"
#include "compiler/order/network.hpp"

namespace arrayjit::compiler::order {

using ir::Value;

namespace {

Vectors load_half(Block block, const Records& from) {
  Vectors half;
  for (int vector = 0; vector < block.vectors / 2; ++vector)
    half.push_back(from.load(vector * block.lanes, block.lanes));
  return half;
}

void store_vectors(std::span<const Record> vectors, const Records& to) {
  for (int at = 0; at < std::ssize(vectors); ++at) to.store(at * vectors[0].key.type().lanes, vectors[at]);
}

/// Half a block, in variables.
class Carried {
public:
  explicit Carried(Vectors initial) : variables_(std::move(initial)), builder_(variables_[0].key.builder()) {
    for (Record& record : variables_)
      record = {builder_.variable(record.key), record.position ? builder_.variable(record.position) : Value{}};
  }

  Vectors get() const {
    Vectors values;
    for (const Record& record : variables_)
      values.push_back({builder_.get(record.key), record.position ? builder_.get(record.position) : Value{}});
    return values;
  }

  void set(std::span<const Record> values) const {
    for (std::size_t at = 0; at < values.size(); ++at) {
      builder_.set(variables_[at].key, values[at].key);
      if (values[at].position) builder_.set(variables_[at].position, values[at].position);
    }
  }

private:
  Vectors variables_;
  ir::Builder& builder_;
};

/// Takes half a block at a time from the run whose next record is lower, and merges it with the highest so far. With
/// `skipped`, which is nothing or half a block, it leaves out the first records.
void merge_halves(Block block, const Run& a, const Run& b, Value skipped, Value count, const Records& to) {
  ir::Builder& builder = count.builder();
  const int half = block.size() / 2;
  const Records all{a.records.buffer, builder.index(0), a.records.plane};
  const Value end_of_a = a.records.start + a.length;
  const Value end_of_b = b.records.start + b.length;
  const Value next_of_a = builder.variable(a.records.start);
  const Value next_of_b = builder.variable(b.records.start);
  const auto take = [&] {
    const Value in_a = builder.get(next_of_a);
    const Value in_b = builder.get(next_of_b);
    const Record head = all.load(in_a);
    const Value takes_b = (in_b < end_of_b) & ((end_of_a <= in_a) | precedes(all.load(in_b), head));
    builder.set(next_of_a, select(takes_b, in_a, in_a + half));
    builder.set(next_of_b, select(takes_b, in_b + half, in_b));
    return load_half(block, all.from(select(takes_b, in_b, in_a)));
  };

  const Carried higher(take());
  const Value last = a.length + b.length - half - skipped;
  builder.loop(0 - skipped, min(count, last), half, [&](Value offset) {
    Vectors both = higher.get();
    for (const Record& vector : take()) both.push_back(vector);
    both = merged_in_registers(std::move(both));
    store_vectors(std::span(both).first(both.size() / 2), to.from(skipped.constant() ? offset : max(offset, 0)));
    higher.set(std::span(both).last(both.size() / 2));
  });
  builder.branch(last < count, [&] { store_vectors(higher.get(), to.from(last)); });
}

}  // namespace

void merge_runs(Block block, const Run& a, const Run& b, Value first, Value count, std::int64_t longest,
                const Records& to) {
  const Value in_a = partition_point(max(first - b.length, 0), min(first, a.length), longest, [&](Value at) {
    const Record from_a = a.records.load(at);
    return ~precedes(b.records.load(first - 1 - at), from_a);
  });
  // Each run goes back to the start of its half block. What that takes in comes first, and is nothing or a half block.
  const Value start_in_a = in_a & -(block.size() / 2);
  const Value start_in_b = (first - in_a) & -(block.size() / 2);
  merge_halves(block, {a.records.from(start_in_a), a.length - start_in_a},
               {b.records.from(start_in_b), b.length - start_in_b}, first - start_in_a - start_in_b, count, to);
}

std::int64_t Sides::distance(Block block, std::int64_t most) { return round_up(most, block.size()) + block.size(); }

Records merge_sort(Block block, const Source& source, Value count, std::int64_t wanted, const Sides& sides) {
  ir::Builder& builder = count.builder();
  const Value padded = (count + (block.size() - 1)) & -block.size();
  builder.loop(
      builder.index(0), sides.most <= block.size() ? builder.index(1) : padded, block.size(), [&](Value start) {
        Vectors vectors;
        for (int first = 0; first < block.size(); first += block.lanes) {
          const Record loaded = source(start + first);
          const ir::Type type = loaded.key.type();
          const Value left = convert(min(count - start, block.size()), type.element);
          const bool is_whole =
              count.constant() && (count.constant() == padded.constant() || left.constant() >= first + block.lanes);
          vectors.push_back(is_whole ? loaded : select(iota(builder, type) + first < left, loaded, highest(loaded)));
        }
        store_vectors(sorted_in_registers(std::move(vectors)), sides.records.from(start));
      });
  if (sides.most <= block.size()) return sides.records;

  const std::int64_t distance = Sides::distance(block, sides.most);
  const Value side = builder.variable(builder.index(0));
  const auto passes = std::bit_width(static_cast<std::uint64_t>((sides.most - 1) / block.size()));
  builder.loop(builder.index(0), builder.index(passes), 1, [&](Value pass) {
    const Value length = builder.index(block.size()) << pass;
    builder.branch(length < padded, [&] {
      const Value from = builder.get(side);
      builder.loop(builder.index(0), (padded + (2 * length - 1)) >> (pass + std::bit_width<unsigned>(block.size())), 1,
                   [&](Value pair) {
                     const auto run_at = [&](Value start) {
                       return Run{sides.records.from(from + start), min(min(padded - start, length), wanted)};
                     };
                     const Value start = 2 * length * pair;
                     const Run a = run_at(start);
                     const Run b = run_at(min(start + length, padded));
                     merge_halves(block, a, b, builder.index(0), min(a.length + b.length, wanted),
                                  sides.records.from(distance - from + start));
                   });
      builder.set(side, distance - from);
    });
  });
  return sides.records.from(builder.get(side));
}

}  // namespace arrayjit::compiler::order
