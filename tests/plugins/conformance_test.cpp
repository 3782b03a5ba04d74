// What plugin.h requires of a kernel, on each CPU plugin at each vector level.

#include <doctest/doctest.h>

#include "conformance/checks.hpp"
#include "plugins/harness.hpp"

namespace arrayjit::testing {
namespace {

#ifdef __x86_64__
constexpr bool is_x86 = true;
#else
constexpr bool is_x86 = false;
#endif

}  // namespace

TEST_CASE("tcc gives each instruction its meaning") { check_conformance(Machine("tcc")); }

TEST_CASE("x86 gives each instruction its meaning with AVX2" * doctest::skip(!x86_runs())) {
  check_conformance(Machine("x86", {{"architecture", "x86-64-v3"}}));
  check_conformance(Machine("x86", {{"architecture", "x86-64-v3"}, {"registers", "4"}}));
}

TEST_CASE("x86 gives each instruction its meaning with AVX-512" * doctest::skip(!x86_runs("x86-64-v4"))) {
  check_conformance(Machine("x86"));
  check_conformance(Machine("x86", {{"registers", "4"}}));
}

TEST_CASE("x86 compiles each instruction for AVX-512, whatever this processor has" * doctest::skip(!x86_runs())) {
  const Machine machine("x86");
  CHECK_NOTHROW(
      machine.plugin.compile("x86-64-v4", conformance::instruction_kernels(machine.plugin.target("x86-64-v4"), 1)));
}

TEST_CASE("cc gives each instruction its meaning") { check_conformance(Machine("cc")); }

TEST_CASE("cc gives each instruction its meaning with only SSE2" * doctest::skip(!is_x86)) {
  check_conformance(Machine("cc", {{"architecture", "x86-64"}}));
}

TEST_CASE("cc gives each instruction its meaning under clang" *
          doctest::skip(std::string_view(CLANG).ends_with("NOTFOUND"))) {
  check_conformance(Machine("cc", {{"compiler", CLANG}}));
}

TEST_CASE("gccjit gives each instruction its meaning" * doctest::skip(HAS_GCCJIT == 0)) {
  check_conformance(Machine("gccjit"));
}

// Without AVX2 gccjit works lane by lane, as it does on other processors.
TEST_CASE("gccjit gives each instruction its meaning with only SSE2" * doctest::test_suite("slow") * doctest::skip()) {
  check_conformance(Machine("gccjit", {{"architecture", "x86-64"}}));
}

TEST_CASE("cc compiles each instruction for AVX-512, whatever this processor has" * doctest::skip(!is_x86)) {
  const Machine machine("cc", {{"flags", "-O0"}});
  const compiler::Target target = machine.plugin.target("x86-64-v4");
  REQUIRE(target.vector_bytes == 64);
  CHECK_NOTHROW(machine.plugin.compile("x86-64-v4", conformance::instruction_kernels(target, 8)));
}

}  // namespace arrayjit::testing
