#include <doctest/doctest.h>

#include <future>
#include <vector>

#include "arrays.hpp"
#include "environment.hpp"
#include "plugins/harness.hpp"

namespace arrayjit::testing {

TEST_CASE("tcc needs no compiler, and advertises neither vectors nor a fast FMA") {
  const ScopedVariable path("PATH", "/nonexistent");
  const Machine machine("tcc");
  CHECK(stored_by(machine.load(storing(7))) == 7);
  CHECK(machine.target.vector_bytes == 0);
  CHECK_FALSE(machine.target.fast_fma);
}

TEST_CASE("tcc refuses options, other architectures and vectors") {
  CHECK_REFUSED(Machine("tcc", {{"flags", "-O2"}}), "unknown option 'flags'; the plugin takes none");
  const Machine machine("tcc");
  CHECK_REFUSED(machine.plugin.target("sm_90"), "unknown architecture 'sm_90'");
  const ir::Kernel vectors = make_kernel([](ir::Builder& b) {
    b.store(buffer(b, 0, DType::i32), b.index(0), iota(b, {DType::i32, 4}));
  });
  CHECK_REFUSED(machine.load(vectors), "this target has none");
}

TEST_CASE("tcc compiles on many threads at once") {
  const auto count_right = [](int first) {
    const Machine machine("tcc");
    int right = 0;
    for (int number = first; number < first + 20; ++number) right += stored_by(machine.load(storing(number))) == number;
    return right;
  };
  std::vector<std::future<int>> threads(8);
  for (int first = 0; auto& thread : threads) thread = std::async(std::launch::async, count_right, first += 100);
  for (auto& thread : threads) CHECK(thread.get() == 20);
}

}  // namespace arrayjit::testing
