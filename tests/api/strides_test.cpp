#include <doctest/doctest.h>
#include <sys/mman.h>
#include <unistd.h>

#include <numeric>
#include <random>
#include <set>

#include "api/fixtures.hpp"
#include "core/layout.hpp"

namespace arrayjit::runtime {
namespace {

/// A 2 x 3 array within 24 numbers.
struct Placement {
  int origin;
  Strides strides;

  Array in(Floats& memory) const { return view(&memory[origin], {2, 3}, strides); }
  std::int64_t offset(int i, int j) const { return origin + i * strides[0] + j * strides[1]; }
};

/// Dense, transposed, with gaps, reversed along either axis or both, and with rows that interleave.
const std::vector<Placement> placements = {{0, {3, 1}},  {0, {1, 2}},   {1, {12, 2}},   {3, {-3, 1}},
                                           {2, {3, -1}}, {5, {-1, -2}}, {23, {-9, -3}}, {0, {3, 2}}};

Floats counting() {
  Floats memory(24);
  std::iota(memory.begin(), memory.end(), 1.0F);
  return memory;
}

TEST_CASE("inputs and inouts may have any strides, and the gaps are left alone") {
  std::vector<Placement> inputs = placements;
  inputs.insert(inputs.end(), {{4, {0, -1}}, {7, {0, 0}}, {0, {1, 1}}});
  for (const std::string backend : every_kind_of_backend) {
    CAPTURE(backend);
    const Function function = jit("inout w: f32[2, 3]; in g: f32[2, 3]\nw[i, j] += 100 * g[i, j] + j", on(backend));
    for (const Placement& of_w : placements) {
      for (const Placement& of_g : inputs) {
        Floats memory = counting();
        Floats expected = memory;
        for (int at = 0; at < 6; ++at) {
          expected[of_w.offset(at / 3, at % 3)] +=
              100 * memory[of_g.offset(at / 3, at % 3)] + static_cast<float>(at % 3);
        }
        function({{"w", of_w.in(memory)}, {"g", of_g.in(memory)}});
        CHECK(memory == expected);
      }
    }
  }
}

TEST_CASE("large views are used where they lie, by calls, bindings and einsum") {
  constexpr std::int64_t rows = 50;
  constexpr std::int64_t columns = 30;
  for (const std::string backend : every_kind_of_backend) {
    CAPTURE(backend);
    Floats series(rows + columns);
    std::iota(series.begin(), series.end(), 0.0F);
    Floats memory(2 * rows * columns, 1);
    const Array windows = view(series.data(), {rows, columns}, {1, 1});
    const Array w = view(&memory.back(), {rows, columns}, {-2, -2 * rows});

    const Function add = jit("inout w; in x; w[i, j] += x[i, j]", on(backend));
    add({{"w", w}, {"x", windows}});
    Binding binding = add.bind({{"w", w}, {"x", windows}});
    binding.run("main");
    const Floats bound = elements_of<float>(binding.results().at("w"));
    const Floats summed = elements_of<float>(einsum("ij,ij->ij", {w, windows}, {}, on(backend)));

    Floats expected(memory.size(), 1);
    Floats dense;
    Floats products;
    for (std::int64_t i = 0; i < rows; ++i) {
      for (std::int64_t j = 0; j < columns; ++j) {
        dense.push_back(expected[memory.size() - 1 - 2 * i - 2 * rows * j] += 2 * series[i + j]);
        products.push_back(dense.back() * series[i + j]);
      }
    }
    CHECK(memory == expected);
    CHECK(bound == dense);
    CHECK(summed == products);
  }
}

TEST_CASE("a view is never expanded, and a change to a bound one is seen") {
  Floats row = {1, 2, 3};
  const Array endless = view(row.data(), {std::int64_t{1} << 40, 3}, {0, 1});
  const Function last = jit("in x: f32[N, 3]; out y; y[j] = x[N - 1, j]", on("tcc"));
  CHECK(elements_of<float>(last({{"x", endless}}).at("y")) == row);
  Binding binding = last.bind({{"x", endless}});
  for (int change = 0; change < 3; ++change) {
    row[1] += 5;
    binding.run("main");
    CHECK(elements_of<float>(binding.result("y")) == row);
  }
}

TEST_CASE("a view that must be converted, or that meets an inout, is not expanded either") {
  std::vector<double> row = {1, 2, 3};
  const Array endless = view(row.data() + 2, {std::int64_t{1} << 40, 3}, {0, -1});
  const Function last = jit("in x: f32[N, 3]; out y; y[j] = x[N - 1, j]", on("tcc"));
  CHECK(elements_of<float>(last({{"x", endless}}).at("y")) == Floats{3, 2, 1});
  Binding binding = last.bind({{"x", endless}});
  binding.run("main");
  CHECK(elements_of<float>(binding.result("y")) == Floats{3, 2, 1});
  row[0] = 7;
  CHECK_REFUSED(binding.run("main"), "has changed since it was bound");

  Floats line(2'000'000);
  std::iota(line.begin(), line.end(), 0);
  const Function shift = jit("in x; inout y; y[i < 3] = x[2 - i, 0] + x[i, 10]", on("tcc"));
  shift({{"x", view(line.data(), {1'000'000, 1'000'000}, {1, 1})}, {"y", view(line.data(), {3})}});
  CHECK(Floats(line.begin(), line.begin() + 4) == Floats{12, 12, 12, 3});
}

TEST_CASE("a read that strays from a view touches no gap, though the view be broadcast or its gaps unmapped") {
  const std::int64_t page = sysconf(_SC_PAGESIZE);
  const std::int64_t columns = page / 4;
  void* const mapping = mmap(nullptr, 5 * page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  float* const first = static_cast<float*>(mapping) + columns;
  for (float* const row : {first, first + 2 * columns}) {
    REQUIRE(mprotect(row, page, PROT_READ | PROT_WRITE) == 0);
    std::iota(row, row + columns, 1.0F);
  }
  const Function function = jit(R"(in x: f32[2, N]; out y
      y[i, j < N] = pad(x[i, j + 1], 7) + pad(x[i, j - 3], 9) + pad(x[j - 1, j], 2) + x[i, i32(x[i, j]) - 1])",
                                on("cc"));
  for (const Strides& strides : {Strides{2 * columns, 1}, {2 * columns, 0}, {-1, 1}}) {
    const Array x = view(first + (strides[0] < 0 ? 1 : 0), {2, columns - (strides[0] < 0 ? 2 : 0)}, strides);
    if (strides[0] < 0) std::fill_n(first, columns, 5.0F);
    CHECK(elements_of<float>(function({{"x", x}}).at("y")) == elements_of<float>(function({{"x", x.dense()}}).at("y")));
  }
  munmap(mapping, 5 * page);
}

TEST_CASE("an update that fails its check leaves the gaps of a view alone") {
  Floats memory(4000);
  const Floats ones(20, 1);
  const Function scatter = jit("inout w: f32[40, 50]; in at: i64; in g: f32[20]; w[3, at + k] += g[k]", on("cc"));
  CHECK_REFUSED(scatter({{"w", view(memory.data(), {40, 50}, {100, 1})}, {"at", 45}, {"g", view(ones.data(), {20})}}),
                "out of range");
  CHECK(std::count(&memory[350], &memory[400], 0) == 50);
}

TEST_CASE("an input with negative strides converts to the declared type") {
  std::vector<std::int16_t> x = {1, 2, 3, 4};
  const Function copy = jit("in x: f32[2, 2]; out y\ny[i, j] = x[i, j]", on("tcc"));
  CHECK(elements_of<float>(copy({{"x", view(&x[3], {2, 2}, {-1, -2})}}).at("y")) == Floats{4, 2, 3, 1});
}

TEST_CASE("a binding brings a reversed inout up to date each time") {
  Floats w = {1, 2, 3};
  Binding binding = jit("inout w: f32[N]\nw[i] += i", on("tcc")).bind({{"w", view(&w[2], {3}, {-1})}});
  for (const Floats& expected : {Floats{3, 3, 3}, Floats{5, 4, 3}}) {
    binding.run("main");
    binding.results();
    CHECK(w == expected);
  }
}

TEST_CASE("an inout whose rows overlap is refused") {
  Floats memory = counting();
  const Function function = jit("inout w: f32[2, 3]\nw[i, j] += 1", on("tcc"));
  for (const Placement& placement : {Placement{0, {2, 1}}, {8, {-8, 4}}}) {
    CHECK_REFUSED(function({{"w", placement.in(memory)}}), "two of its elements in one place");
  }
}

TEST_CASE("two inouts are refused exactly when they share an element") {
  const Function function = jit("inout a, b: f32[2, 3]\na[i, j] += 100\nb[i, j] += 100", on("tcc"));
  for (const Placement& a : placements) {
    for (const Placement& b : {Placement{6, {3, 1}}, {0, {12, 2}}, {13, {-2, -4}}, {22, {-1, -2}}}) {
      Floats memory = counting();
      Floats expected = memory;
      for (int at = 0; at < 12; ++at) expected[(at < 6 ? a : b).offset(at % 2, at % 3)] += 100;
      const Arguments arguments = {{"a", a.in(memory)}, {"b", b.in(memory)}};
      if (*std::max_element(expected.begin(), expected.end()) > 200) {
        CHECK_REFUSED(function(arguments), "share memory");
      } else {
        function(arguments);
        CHECK(memory == expected);
      }
    }
  }
}

TEST_CASE("arrays of any widths and strides share elements exactly when they share a byte") {
  std::mt19937 random(1);
  std::vector<std::uint64_t> memory(512);
  const auto below = [&](int limit) { return static_cast<std::int64_t>(random() % limit); };
  int sharing = 0;
  int interleaved = 0;
  for (int round = 0; round < 4000; ++round) {
    std::vector<Array> arrays;
    std::set<std::int64_t> bytes;
    std::size_t total = 0;
    while (arrays.size() < 2) {
      const std::int64_t width = 1 << below(3);
      const std::int64_t origin = 2048 + below(24);
      const Shape shape = {1 + below(3), 1 + below(3)};
      const Strides strides = {(below(5) - 2) * 12 / width, below(9) - 4};
      const DType type = width == 1 ? DType::u8 : width == 2 ? DType::u16 : DType::u32;
      const Array array(type, shape, strides, reinterpret_cast<char*>(memory.data()) + origin);
      std::set<std::int64_t> offsets;
      for (std::int64_t at = 0; at < array.size(); ++at) {
        offsets.insert(at / shape[1] * strides[0] + at % shape[1] * strides[1]);
      }
      REQUIRE(repeats_elements(array) == (std::ssize(offsets) < array.size()));
      if (repeats_elements(array)) continue;
      for (std::int64_t at = 0; at < array.size() * width; ++at, ++total) {
        bytes.insert(origin + (at / width / shape[1] * strides[0] + at / width % shape[1] * strides[1]) * width +
                     at % width);
      }
      arrays.push_back(array);
    }
    const bool shares = bytes.size() < total;
    REQUIRE(share_elements(arrays[0], arrays[1]) == shares);
    sharing += shares;
    interleaved += !shares && may_overlap(arrays[0], arrays[1]);
  }
  CHECK(std::min(sharing, interleaved) > 400);
}

TEST_CASE("different columns of one matrix are told apart by their strides, however many rows they have") {
  constexpr std::int64_t rows = std::int64_t{1} << 40;
  Floats first_row(8);
  CHECK(!share_elements(view(first_row.data(), {rows}, {8}), view(&first_row[1], {rows}, {8})));
  CHECK(!share_elements(view(&first_row[5], {rows, 3}, {8, 1}), view(first_row.data(), {5, rows}, {1, 8})));
}

}  // namespace
}  // namespace arrayjit::runtime
