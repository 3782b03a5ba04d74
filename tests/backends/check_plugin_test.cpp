#include <doctest/doctest.h>

#include "backends/library.hpp"
#include "cli/shell.hpp"
#include "environment.hpp"

namespace arrayjit::cli {
namespace {

struct Checking : Shell {
  /// What check-plugin prints. The library is reached through a link, since its path may have spaces.
  std::string report(const std::filesystem::path& library, int status, const std::string& flags = "") const {
    remove(folder / "p.so");
    create_symlink(library, folder / "p.so");
    const Outcome outcome = run("check-plugin p.so " + flags);
    CHECK_MESSAGE(outcome.status == status, outcome.out, outcome.err);
    CHECK(outcome.out.ends_with(" skipped\n"));
    return outcome.out;
  }

  std::string report_altered(const char* alteration, int status, const std::string& flags = "") const {
    const ScopedVariable chosen("ALTERATION", alteration);
    return report(FAKES "/altered.so", status, flags);
  }
};

void check_says(const std::string& report, const std::string& part) { CHECK_MESSAGE(has(report, part), report); }

std::filesystem::path installed(const std::string& name) {
  return backends::install_prefix() / "lib/arrayjit" / ("libarrayjit_" + name + ".so");
}

}  // namespace

TEST_CASE_FIXTURE(Checking, "tcc passes check-plugin, which says what it skipped") {
  const std::string text = report(installed("tcc"), 0);
  check_says(text, "skipped vector instructions: the plugin has no vectors\n");
  check_says(text, " passed, 0 failed, ");
}

TEST_CASE_FIXTURE(Checking, "cc passes check-plugin, and nothing is cached") {
  CHECK_FALSE(has(report(installed("cc"), 0), "export"));
  CHECK(has(output_of("cache"), ": 0 entries"));
}

TEST_CASE_FIXTURE(Checking, "plugins with their own memory and queues pass check-plugin") {
  CHECK_FALSE(has(report(QUEUED_PLUGIN, 0), "no queues"));
  CHECK_FALSE(has(report(DISCRETE_PLUGIN, 0), "no memory of its own"));
  const std::string text = report_altered("discrete", 0);
  CHECK_FALSE(has(text, "no zero"));
  CHECK_FALSE(has(text, "no time_between"));
  CHECK_FALSE(has(text, "skipped products of f32"));
  check_says(text, "skipped products of f64: the plugin declines them\n");
}

TEST_CASE_FIXTURE(Checking, "check-plugin gives a plugin the options of the entry that has its path") {
  folder.write("c.yaml", R"(plugins: [{name: cc, options: {compiler: 'no "such" \ cc: é'}}])");
  check_says(report(installed("cc"), 1, "--config c.yaml"), R"(the C compiler 'no "such" \ cc: é' was not found)");
}

TEST_CASE_FIXTURE(Checking, "check-plugin names a wrong opcode or slot, with the expected and actual values") {
  const std::string text = report_altered("wrong_opcode", 1);
  check_says(text, "FAILED f32x1 ceil: expected -0 (0x80000000), got -1 (0xbf800000), in lane 0 with a = -0.5 ");
  check_says(text, " passed, 1 failed, ");
  check_says(report_altered("zero_ignores_offset", 1), "FAILED zeroing: x[0]: expected 1, got 0\n");
}

TEST_CASE_FIXTURE(Checking, "check-plugin fails products that lose precision, and half of their slots") {
  const std::string text = report_altered("products_in_tf32", 1);
  check_says(text, "FAILED products of f32 keep every bit of b: c[0]: expected 1.0000001192092896, got 1, in 3 of ");
  check_says(text, " passed, 1 failed, ");
  check_says(report_altered("half_of_products", 1), "lacks the required slot 'multiply'");
}

TEST_CASE_FIXTURE(Checking, "check-plugin finds which opcode fails, crashes or exits, and goes on") {
  for (const auto& [alteration, cause] : {std::pair{"missing_opcode", "tan is not written yet"},
                                          {"crash", "the plugin crashed: Segmentation fault"},
                                          {"exit", "the plugin ended the process, with status 0"}}) {
    const std::string text = report_altered(alteration, 1);
    check_says(text, std::string("FAILED f32x1 tan: ") + cause);
    check_says(text, " passed, 2 failed, ");  // Also the module of all the f32 kernels.
    check_says(text, "skipped native: f64 math");
  }
}

TEST_CASE_FIXTURE(Checking, "check-plugin gives up on a plugin that hangs, or keeps crashing") {
  check_says(report_altered("hang", 1, "--timeout 1"), "the plugin hangs: no answer in 1 s\nskipped any later checks");
  const std::string text = report_altered("no_guards", 1);
  check_says(text, "FAILED i8x1 load and store under a guard of bool: the plugin crashed");
  check_says(text, "skipped any later checks");
}

TEST_CASE_FIXTURE(Checking, "check-plugin fails a file that is no plugin") {
  check_says(report(folder / "gone.so", 1), "p.so: No such file or directory");
  check_says(report(FAKES "/fake_no_launch.so", 1), "lacks the required slot 'launch'");
  check_says(report(FAKES "/fake_sound.so", 1), "FAILED the target makes sense: expected the types");
  fails("check-plugin", 2, "PATH");
}

}  // namespace arrayjit::cli
