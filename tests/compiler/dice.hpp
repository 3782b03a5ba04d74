#pragma once

#include <cstdint>
#include <initializer_list>
#include <random>

#include "arrayjit/array.hpp"

namespace arrayjit::testing {

/// What the elements of a random array are like.
enum class Flavour : std::uint8_t {
  whole,     ///< From -3 to 3, so that long sums are exact in any order.
  quarters,  ///< Likewise, with ties to round.
  noise,     ///< Floats with every digit in use; integers up to a thousand.
  wild,      ///< Any bits, and many special values.
};

/// Random choices that are the same everywhere, which those of the standard distributions are not.
class Dice {
public:
  explicit Dice(unsigned seed) : random_(seed) {}

  std::int64_t below(std::uint64_t count) { return static_cast<std::int64_t>(random_() % count); }
  bool one_in(std::uint64_t count) { return below(count) == 0; }

  template <typename Choices>
  auto one_of(const Choices& choices) {
    return std::data(choices)[below(std::size(choices))];
  }

  template <typename T>
  T one_of(std::initializer_list<T> choices) {
    return one_of<std::initializer_list<T>>(choices);
  }

  Array array(DType type, const Shape& shape, Flavour flavour);
  /// Whole numbers from `low` up to `end`.
  Array array(DType type, const Shape& shape, std::int64_t low, std::int64_t end);
  /// Puts in a few special values: so few that most sums over the array stay finite.
  void sprinkle(const Array& array);

private:
  std::mt19937_64 random_;
};

}  // namespace arrayjit::testing
