#include <doctest/doctest.h>

#include "arrayjit/arrayjit.hpp"
#include "arrays.hpp"

namespace arrayjit::testing {
namespace {

constexpr std::int64_t rows = 66'000;
constexpr std::int64_t columns = 65'537;
constexpr std::int64_t elements = rows * columns;
static_assert(elements > std::int64_t{1} << 32, "past where signed and unsigned 32-bit offsets both wrap");

/// Zeros, but for one element each side of 2^31 and 2^32, and the last.
Array marked_array(const Shape& shape) {
  Array array(DType::u8, shape);
  std::uint8_t mark = 0;
  for (const int bits : {31, 32}) {
    for (const int offset : {-1, 0}) array.values<std::uint8_t>()[(std::int64_t{1} << bits) + offset] = ++mark;
  }
  array.values<std::uint8_t>().back() = 100;
  return array;
}

std::int64_t scalar(const Results& results, const std::string& name) {
  return elements_of<std::int64_t>(results.at(name)).at(0);
}

TEST_CASE("a vector of more than 2^32 elements is reduced, searched and gathered from") {
  for (const char* backend : {"cc", "tcc"}) {
    CAPTURE(backend);
    const Results results =
        jit("in x: u8[N]; in at: i64[3]; out total, top, picked\n"
            "total = sum[i](x[i]); top = argmax[i](x[i]); picked[k] = x[at[k]]",
            {.backend = backend})(
            {{"x", marked_array({elements})}, {"at", array_of<std::int64_t>({1LL << 31, 1LL << 32, elements - 1})}});
    CHECK(scalar(results, "total") == 110);
    CHECK(scalar(results, "top") == elements - 1);
    CHECK(elements_of(results.at("picked")) == std::vector<double>{2, 4, 100});
  }
}

TEST_CASE("a matrix of more than 2^32 elements is transposed, and summed along its columns") {
  const Results results = jit("in x: u8[R, C]; out y, s\ny[j, i] = x[i, j]; s[j] = sum[i](x[i, j] * i)",
                              {.backend = "cc"})({{"x", marked_array({rows, columns})}});
  const std::span<const std::uint8_t> y = results.at("y").values<const std::uint8_t>();
  const std::int64_t place = std::int64_t{1} << 32;
  CHECK(y[place % columns * rows + place / columns] == 4);
  CHECK(y.back() == 100);
  CHECK(std::count(y.begin(), y.end(), 0) == elements - 5);
  CHECK(elements_of<std::int64_t>(results.at("s")).back() == 100 * (rows - 1));
}

TEST_CASE("an index past 2^32 keeps its value") {
  const Results results =
      jit("size N = 1; out y: u8[N]\ny[i] = where(i >= 4294967296, i % 251, 0)", {.backend = "cc"})({{"N", elements}});
  const std::span<const std::uint8_t> y = results.at("y").values<const std::uint8_t>();
  CHECK(y[(std::int64_t{1} << 32) - 1] == 0);
  CHECK(y[std::int64_t{1} << 32] == (std::int64_t{1} << 32) % 251);
  CHECK(y.back() == (elements - 1) % 251);
}

}  // namespace
}  // namespace arrayjit::testing
