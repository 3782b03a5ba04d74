#include "oracle/threefry.hpp"

#include <bit>
#include <cstddef>
#include <utility>

namespace arrayjit::oracle {

Words threefry(Words key, Words counter) {
  constexpr std::uint32_t rounds = 20;
  constexpr std::uint32_t parity = 0x1bd11bda;
  constexpr std::array<std::array<int, 2>, 8> rotations{
      {{10, 26}, {11, 21}, {13, 27}, {23, 5}, {6, 20}, {17, 11}, {25, 10}, {18, 20}}};
  const std::array<std::uint32_t, 5> schedule{key[0], key[1], key[2], key[3],
                                              parity ^ key[0] ^ key[1] ^ key[2] ^ key[3]};

  Words x = counter;
  const auto inject = [&](std::uint32_t number) {
    for (std::size_t i = 0; i < x.size(); ++i) x[i] += schedule[(number + i) % schedule.size()];
    x[3] += number;
  };
  inject(0);
  for (std::uint32_t round = 0; round < rounds; ++round) {
    for (std::size_t pair = 0; pair < 2; ++pair) {
      x[2 * pair] += x[2 * pair + 1];
      x[2 * pair + 1] = std::rotl(x[2 * pair + 1], rotations[round % rotations.size()][pair]) ^ x[2 * pair];
    }
    std::swap(x[1], x[3]);
    if (round % 4 == 3) inject(round / 4 + 1);
  }
  return x;
}

}  // namespace arrayjit::oracle
