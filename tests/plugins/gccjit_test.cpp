#include <doctest/doctest.h>
#include <sys/resource.h>

#include <algorithm>
#include <clocale>
#include <filesystem>
#include <future>
#include <vector>

#include "arrays.hpp"
#include "environment.hpp"
#include "plugins/harness.hpp"
#include "scratch.hpp"

namespace arrayjit::testing {

TEST_SUITE("gccjit" * doctest::skip(HAS_GCCJIT == 0)) {
  TEST_CASE("gccjit does not start without its library, an assembler or a linker, and says which") {
    CHECK_REFUSED(Machine("gccjit", {{"library", "libabsent.so"}}), "cannot open libgccjit: libabsent.so");
    CHECK_REFUSED(Machine("gccjit", {{"library", "libm.so.6"}}), "needs libgccjit 12 or later");
    const Scratch scratch;
    const ScopedVariable path("PATH", scratch / "");
    CHECK_REFUSED(Machine("gccjit"), "'as' is not on PATH");
    scratch.script("as", "");
    CHECK_REFUSED(Machine("gccjit"), "'ld' is not on PATH");
  }

  TEST_CASE("a failure of libgccjit or of the assembler is an error with its log") {
    ir::Kernel mistyped = storing(1);
    aj_instruction& store = mistyped.instructions.back();
    store.operands[0] = store.operands[1];  // A number for its buffer.
    const Machine machine("gccjit");
    CHECK_REFUSED(machine.load(mistyped), "libgccjit failed:\ngcc_jit_context_new_cast");
    CHECK(stored_by(machine.load(storing(2))) == 2);

    const Scratch scratch;
    scratch.script("as", "echo out of cheese >&2; exit 3");
    scratch.script("ld", "");
    const ScopedVariable path("PATH", scratch / "");
    CHECK_REFUSED(Machine("gccjit").load(storing(1)), "as failed with status 3\nout of cheese");
  }

  TEST_CASE("gccjit's cached code starts no process, until the assembler changes") {
    const Scratch scratch;
    const std::string path = std::getenv("PATH");
    const std::string counting = "printf x >> '" + (scratch / "calls").string() + "'; PATH='" + path + "' as \"$@\"";
    scratch.script("as", counting);
    const ScopedVariable ours_first("PATH", (scratch / "").string() + ":" + path);
    const auto calls_after_storing = [&] {
      CHECK(stored_by(Machine("gccjit", {}, scratch / "cache").load(storing(1))) == 1);
      return scratch.read("calls").size();
    };
    CHECK(calls_after_storing() == 1);
    CHECK(calls_after_storing() == 1);
    scratch.script("as", counting + " # a new version");
    CHECK(calls_after_storing() == 2);
  }

  TEST_CASE("gccjit compiles on many threads at once, and leaves the locale as it was") {
    const ScopedVariable other_locale("LC_ALL", "C.UTF-8");
    const std::string before = std::setlocale(LC_ALL, nullptr);
    const Machine machine("gccjit");
    const auto round_trip = [&](int number) { return stored_by(machine.load(storing(number))); };
    std::vector<std::future<int>> threads(8);
    for (int number = 0; auto& thread : threads) thread = std::async(std::launch::async, round_trip, number++);
    for (int number = 0; auto& thread : threads) CHECK(thread.get() == number++);
    CHECK(std::setlocale(LC_ALL, nullptr) == before);
  }

  TEST_CASE("gccjit leaves the stack limit as it was") {
    rlimit usual{};
    getrlimit(RLIMIT_STACK, &usual);
    rlimit limit = {std::min<rlim_t>(usual.rlim_cur, 8 << 20), usual.rlim_max};
    const rlim_t before = limit.rlim_cur;
    setrlimit(RLIMIT_STACK, &limit);
    CHECK(stored_by(Machine("gccjit").load(storing(3))) == 3);
    getrlimit(RLIMIT_STACK, &limit);
    setrlimit(RLIMIT_STACK, &usual);
    CHECK(limit.rlim_cur == before);
  }
}

}  // namespace arrayjit::testing
