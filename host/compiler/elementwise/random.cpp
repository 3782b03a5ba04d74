#include "compiler/elementwise/random.hpp"

#include <cstddef>
#include <cstdint>
#include <utility>

namespace arrayjit::compiler {

using ir::Value;

namespace {

// The cipher's definition.
constexpr std::size_t threefry_rounds = 20;
constexpr std::size_t rounds_per_key = 4;
constexpr std::uint32_t key_parity = 0x1BD11BDA;
constexpr std::array<std::array<int, 2>, 8> rotations{
    {{10, 26}, {11, 21}, {13, 27}, {23, 5}, {6, 20}, {17, 11}, {25, 10}, {18, 20}}};

void mix_words(Value& sum, Value& rotated, int distance) {
  sum = sum + rotated;
  const Value high = rotated << distance;
  rotated = (high | (rotated >> (32 - distance))) ^ sum;
}

RandomBlock words_of(Value number) {
  const Value zero = number.builder().integer({DType::u32}, 0);
  return {convert(number, DType::u32), convert(number >> 32, DType::u32), zero, zero};
}

Value unit_interval(Value word) { return convert(bitcast(word >> 8, DType::i32), DType::f32) * uniform_step; }

}  // namespace

RandomBlock threefry(const RandomBlock& key, const RandomBlock& counter) {
  const std::array schedule{key[0], key[1], key[2], key[3], key[0] ^ key[1] ^ key[2] ^ key[3] ^ key_parity};
  RandomBlock x = counter;
  const auto add_key = [&](std::size_t number) {
    for (std::size_t i = 0; i < x.size(); ++i) {
      x[i] = x[i] + (schedule[(number + i) % schedule.size()] + (i == 3 ? number : 0));
    }
  };
  add_key(0);
  for (std::size_t round = 1; round <= threefry_rounds; ++round) {
    const auto [first, second] = rotations[(round - 1) % rotations.size()];
    mix_words(x[0], x[1], first);
    mix_words(x[2], x[3], second);
    std::swap(x[1], x[3]);
    if (round % rounds_per_key == 0) add_key(round / rounds_per_key);
  }
  return x;
}

std::array<Value, 2> uniform_pair(Value key, Value counter) {
  const RandomBlock key_words = words_of(key);
  const RandomBlock block = threefry(key_words, words_of(counter));
  return {unit_interval(block[0]), unit_interval(block[1])};
}

}  // namespace arrayjit::compiler
