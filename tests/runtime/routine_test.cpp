#include <doctest/doctest.h>

#include <cstdlib>
#include <new>

#include "arrayjit/arrayjit.hpp"

namespace arrayjit::runtime {
namespace {

thread_local std::size_t allocations = 0;

TEST_CASE("a warm launch allocates nothing") {
  const arrayjit::Backend backend({.backend = "sync_tcc", .threads = 2});
  const auto context = arrayjit::Context(backend.device().make_stream()).with("ids", Array(DType::i32, {200'000}));
  const auto routine = backend.compile("in ids: i32[200000]; index k < 2; out y\ny[i] = exp(ids[ids[i]] + k)")
                           .link(context)
                           .routines.at("main");
  routine.run({1});
  const std::size_t before = allocations;
  routine.run({1});
  context.stream().await();
  const std::size_t after = allocations;
  CHECK(before > 0);
  CHECK(after == before);
}

}  // namespace
}  // namespace arrayjit::runtime

// Out of line, or the compiler would see `free` paired with `new`, and warn.
[[gnu::noinline]] void* operator new(std::size_t bytes, const std::nothrow_t&) noexcept {
  ++arrayjit::runtime::allocations;
  return std::malloc(bytes);
}
[[gnu::noinline]] void* operator new(std::size_t bytes) {
  if (void* const memory = operator new(bytes, std::nothrow)) return memory;
  throw std::bad_alloc();
}
[[gnu::noinline]] void operator delete(void* memory) noexcept { std::free(memory); }
[[gnu::noinline]] void operator delete(void* memory, std::size_t) noexcept { std::free(memory); }
