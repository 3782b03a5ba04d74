#include "compiler/order/network.hpp"

#include <bit>
#include <numeric>

namespace arrayjit::compiler::order {
namespace {

/// The wire of the network that each lane of a vector holds.
using Wires = std::vector<unsigned>;

/// Wires stay in whatever lanes a comparison leaves them in, so that none needs a blend. Those of any one vector differ
/// from each other in the same bits as those of any other, which is why two vectors always hold all that a step needs.
class Network {
public:
  /// `wire_of` takes a vector and a lane.
  Network(Vectors vectors, const std::function<unsigned(unsigned, unsigned)>& wire_of)
      : lanes_(vectors[0].key.type().lanes), vectors_(std::move(vectors)), wires_(vectors_.size(), Wires(lanes_)) {
    for (unsigned vector = 0; vector < vectors_.size(); ++vector) {
      for (unsigned lane = 0; lane < lanes_; ++lane) wires_[vector][lane] = wire_of(vector, lane);
    }
    find_places();
  }

  unsigned size() const { return lanes_ * static_cast<unsigned>(vectors_.size()); }

  /// Merges each two runs of `length` wires.
  void merge(unsigned length) {
    compare(2 * length - 1);
    for (unsigned distance = length / 2; distance > 0; distance /= 2) compare(distance);
  }

  Vectors finish() {
    for (unsigned bit = lanes_; bit < size(); bit *= 2) {
      if (std::ranges::all_of(wires_[0], [&](unsigned wire) { return ((wire ^ wires_[0][0]) & bit) == 0; })) continue;
      const unsigned across = bit_across_vectors(1);
      for_each_pair(across, [&](const Wires& one, const Wires& other) {
        // Their last order is known, and costs nothing more to ask for now.
        Wires low = without_bit(one, other, bit);
        Wires high;
        for (const Wires* wires : {&one, &other})
          std::ranges::copy_if(*wires, std::back_inserter(high), [&](unsigned wire) { return (wire & bit) != 0; });
        std::ranges::sort(low);
        std::ranges::sort(high);
        put(gather(low), low);
        put(gather(high), high);
      });
    }
    Vectors ordered;
    for (unsigned first = 0; first < size(); first += lanes_) {
      Wires wanted(lanes_);
      std::iota(wanted.begin(), wanted.end(), first);
      ordered.push_back(gather(wanted));
    }
    return ordered;
  }

private:
  /// Orders each wire with the one that differs from it in these bits.
  void compare(unsigned bits) {
    const unsigned top = std::bit_floor(bits);
    const bool is_inside = vector_of(bits) == vector_of(0);
    for_each_pair(is_inside ? bit_across_vectors(2 * top) : bits, [&](const Wires& one, const Wires& other) {
      Wires low = is_inside ? without_bit(one, other, top) : one;
      Wires high = low;
      for (unsigned& wire : high) wire ^= bits;
      const Record first = gather(low);
      const auto [lower, higher] = in_order(first, gather(high));
      for (unsigned lane = 0; lane < lanes_; ++lane) {
        if (low[lane] > high[lane]) std::swap(low[lane], high[lane]);
      }
      put(lower, low);
      put(higher, high);
    });
  }

  /// A bit that leads to another vector: the first from `least` up, or else from the lowest.
  unsigned bit_across_vectors(unsigned least) const {
    for (unsigned bit = least; bit < size(); bit *= 2) {
      if (vector_of(bit) != vector_of(0)) return bit;
    }
    return bit_across_vectors(1);
  }

  /// The wires of two vectors that lack a bit. Those of the first keep their lanes.
  static Wires without_bit(Wires one, const Wires& other, unsigned bit) {
    const auto lacks_it = [&](unsigned wire) { return (wire & bit) == 0; };
    auto next = other.begin();
    for (unsigned& wire : one) {
      if (lacks_it(wire)) continue;
      next = std::find_if(next, other.end(), lacks_it);
      wire = *next++;
    }
    return one;
  }

  /// Replaces each two vectors whose wires differ in these bits by those that `step` puts.
  void for_each_pair(unsigned bits, const std::function<void(const Wires&, const Wires&)>& step) {
    for (unsigned vector = 0; vector < vectors_.size(); ++vector) {
      const unsigned other = vector_of(wires_[vector][0] ^ bits);
      if (vector < other) step(wires_[vector], wires_[other]);
    }
    vectors_ = std::exchange(next_vectors_, {});
    wires_ = std::exchange(next_wires_, {});
    find_places();
  }

  void put(const Record& vector, const Wires& wires) {
    next_vectors_.push_back(vector);
    next_wires_.push_back(wires);
  }

  Record gather(const Wires& wanted) const {
    const unsigned first = vector_of(wanted[0]);
    if (wanted == wires_[first]) return vectors_[first];
    unsigned second = first;
    std::vector<std::uint8_t> lanes;
    for (const unsigned wire : wanted) {
      if (vector_of(wire) != first) second = vector_of(wire);
      lanes.push_back(static_cast<std::uint8_t>(places_[wire] % lanes_ + (vector_of(wire) == first ? 0 : lanes_)));
    }
    const Record& a = vectors_[first];
    const Record& b = vectors_[second];
    ir::Builder& builder = a.key.builder();
    return {builder.shuffle(a.key, b.key, lanes),
            a.position ? builder.shuffle(a.position, b.position, lanes) : ir::Value{}};
  }

  void find_places() {
    places_.resize(size());
    for (unsigned place = 0; place < size(); ++place) places_[wires_[place / lanes_][place % lanes_]] = place;
  }

  unsigned vector_of(unsigned wire) const { return places_[wire] / lanes_; }

  unsigned lanes_;
  Vectors vectors_;
  std::vector<Wires> wires_;
  std::vector<unsigned> places_;  ///< Of each wire, among all the lanes.
  Vectors next_vectors_;
  std::vector<Wires> next_wires_;
};

}  // namespace

std::vector<std::pair<int, int>> odd_even_network(int wires) {
  std::vector<std::pair<int, int>> comparisons;
  for (int run = 1; run < wires; run *= 2) {
    for (int distance = run; distance > 0; distance /= 2) {
      const int first = distance % run;
      for (int low = first, high = first + distance; high < wires; ++low, ++high) {
        if ((low - first) / distance % 2 == 0 && low / (2 * run) == high / (2 * run))
          comparisons.emplace_back(low, high);
      }
    }
  }
  return comparisons;
}

Vectors sorted_in_registers(Vectors vectors) {
  // Near wires are compared most often, and in different vectors they need no shuffle.
  const auto count = static_cast<unsigned>(vectors.size());
  Network network(std::move(vectors), [&](unsigned vector, unsigned lane) { return lane * count + vector; });
  for (unsigned length = 1; length < network.size(); length *= 2) network.merge(length);
  return network.finish();
}

Vectors merged_in_registers(Vectors vectors) {
  const auto lanes = static_cast<unsigned>(vectors[0].key.type().lanes);
  Network network(std::move(vectors), [&](unsigned vector, unsigned lane) { return vector * lanes + lane; });
  network.merge(network.size() / 2);
  return network.finish();
}

ir::Value across_lanes(aj_op op, ir::Value vector) {
  const int lanes = vector.type().lanes;
  for (int distance = lanes / 2; distance > 0; distance /= 2) {
    std::vector<std::uint8_t> across(lanes);
    for (int lane = 0; lane < lanes; ++lane) across[lane] = static_cast<std::uint8_t>(lane ^ distance);
    vector = call(op, vector, vector.builder().shuffle(vector, vector, across));
  }
  return extract(vector, 0);
}

}  // namespace arrayjit::compiler::order
