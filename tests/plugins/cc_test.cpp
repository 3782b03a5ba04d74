#include <doctest/doctest.h>
#include <unistd.h>

#include <filesystem>

#include "arrays.hpp"
#include "environment.hpp"
#include "plugins/harness.hpp"
#include "scratch.hpp"

namespace arrayjit::testing {
namespace {

namespace fs = std::filesystem;

/// Notes each call in the file `calls`, and then compiles.
fs::path counting_compiler(const Scratch& scratch, const std::string& remark = "") {
  return scratch.script("my cc", "printf x >> '" + (scratch / "calls").string() + "'; exec cc \"$@\" #" + remark);
}

std::ptrdiff_t files_in(const fs::path& folder) { return std::distance(fs::directory_iterator(folder), {}); }

}  // namespace

TEST_CASE("cc does not start without a compiler, and says so") {
  CHECK_REFUSED(Machine("cc", {{"compiler", "no-such-cc"}}), "the C compiler 'no-such-cc' was not found");
  const ScopedVariable path("PATH", "/nonexistent");
  CHECK_REFUSED(Machine("cc"), "none of cc, gcc and clang is on PATH");
}

TEST_CASE("cc names an option or an architecture that it does not know") {
  CHECK_REFUSED(Machine("cc", {{"flag", "-O3"}}),
                "unknown option 'flag'; the plugin takes architecture, blas, compiler, flags, timeout");
  CHECK_REFUSED(Machine("cc", {{"architecture", "sm_90"}}), "unknown architecture 'sm_90'");
  for (const char* timeout : {"0", "-1", "1.5", "10s", "99999999999"}) {
    CHECK_REFUSED(Machine("cc", {{"timeout", timeout}}), "'timeout' must be a whole number of seconds");
  }
}

TEST_CASE("a compiler's failure carries its log") {
  const Scratch scratch;
  const Machine failing("cc", {{"compiler", scratch.script("a", "echo out of cheese >&2; exit 3")}});
  CHECK_REFUSED(failing.load(storing(1)), "failed with status 3\nout of cheese");
  const Machine killed("cc", {{"compiler", scratch.script("b", "kill -9 $$")}});
  CHECK_REFUSED(killed.load(storing(1)), "was ended by signal 9");
  const Machine silent("cc", {{"compiler", scratch.script("c", "exit 0")}});
  CHECK_REFUSED(silent.load(storing(1)), "kernels.so: No such file");
}

TEST_CASE("a compiler that fails inside its optimizer is tried again with less of it") {
  const Scratch scratch;
  const fs::path fragile = scratch.script(
      "fragile", R"(case "$*" in *-O1) exec cc "$@";; esac; echo internal compiler error: in some_pass; exit 4)");
  CHECK(stored_by(Machine("cc", {{"compiler", fragile}}).load(storing(5))) == 5);
  const Machine broken("cc", {{"compiler", scratch.script("broken", "echo internal compiler error: always; exit 4")}});
  CHECK_REFUSED(broken.load(storing(1)), "internal compiler error: always");
}

TEST_CASE("the compiler is a child of this process") {
  const Scratch scratch;
  const Machine machine("cc", {{"compiler", scratch.script("cc", R"(echo "[$PPID]"; exit 1)")}});
  CHECK_REFUSED(machine.load(storing(1)), "[" + std::to_string(getpid()) + "]");
}

TEST_CASE("flags reach the compiler as words, with no shell between") {
  const Scratch scratch;
  const Machine machine("cc", {{"compiler", scratch.script("cc", R"(printf '[%s]' "$@"; exit 1)")},
                               {"flags", R"($HOME  "-I/a b" ;true -Ofast)"}});
  CHECK_REFUSED(machine.load(storing(1)), "[$HOME][-I/a b][;true][-O3]");
}

#ifdef __x86_64__
TEST_CASE("a lower architecture has lower capabilities, whether an option or a flag asks for it") {
  for (const PluginOptions& options : {PluginOptions{{"architecture", "x86-64"}}, {{"flags", "-O1 -march=x86-64"}}}) {
    const Machine machine("cc", options);
    CHECK(machine.architecture == "x86-64");
    CHECK(machine.target.vector_bytes == 16);
    CHECK_FALSE(machine.target.fast_fma);
  }
}
#endif

TEST_CASE("images that are loaded together stay distinct, and hold no descriptors") {
  const Machine machine("cc");
  const std::ptrdiff_t descriptors = files_in("/proc/self/fd");
  const backends::Image first = machine.load(storing(1));
  const backends::Image second = machine.load(storing(2));
  CHECK(stored_by(first) == 1);
  CHECK(stored_by(second) == 2);
  CHECK(files_in("/proc/self/fd") == descriptors);
}

TEST_CASE("cached code starts no process, until the kernel, the flags or the compiler change") {
  const Scratch scratch;
  PluginOptions options = {{"compiler", counting_compiler(scratch)}};
  const auto calls_after_storing = [&](int number) {
    CHECK(stored_by(Machine("cc", options, scratch / "cache").load(storing(number))) == number);
    return scratch.read("calls").size();
  };
  CHECK(calls_after_storing(1) == 1);
  CHECK(calls_after_storing(1) == 1);
  CHECK(calls_after_storing(2) == 2);
  options["flags"] = "-O1";
  CHECK(calls_after_storing(2) == 3);
  counting_compiler(scratch, "a new version");
  CHECK(calls_after_storing(2) == 4);
  CHECK(calls_after_storing(2) == 4);
}

TEST_CASE("a module's source has only the types and helpers that it uses") {
  const Machine machine("cc");
  const ir::Kernel kernel = storing(1);
  const std::string source = machine.plugin.source(machine.architecture, {&kernel, 1});
  CHECK(source.find("typedef int i32;") != std::string::npos);
  CHECK(source.find("f32") == std::string::npos);
  CHECK(source.find('#') == std::string::npos);
}

}  // namespace arrayjit::testing
