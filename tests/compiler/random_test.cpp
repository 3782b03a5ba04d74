#include <doctest/doctest.h>

#include <cstdlib>

#include "compiler/execute.hpp"
#include "compiler/generator.hpp"

namespace arrayjit::testing {
namespace {

unsigned from_environment(const char* name, unsigned fallback) {
  const char* text = std::getenv(name);
  return text == nullptr ? fallback : static_cast<unsigned>(std::stoul(text));
}

void try_random_programs(const std::vector<Setting>& settings) {
  const unsigned first = from_environment("ARRAYJIT_FIRST_SEED", 0);
  const unsigned count = from_environment("ARRAYJIT_SEEDS", 60);
  for (unsigned seed = first; seed < first + count; ++seed) {
    const std::string text = random_program(seed);
    const Setting& setting = settings[seed % settings.size()];
    INFO("seed ", seed, " on ", setting.name, "\n", text);
    const auto difference = [&] {
      const language::Program program = checked(text);
      const oracle::Arrays inputs = whole_inputs(program, seed);
      const oracle::Integers step{{"step", seed % 3}};
      return first_difference(execute(program, setting, inputs, step, seed % 7 == 0),
                              oracle::interpret(program, inputs, step));
    };
    CHECK(difference() == "");
  }
}

TEST_CASE("random programs give what the interpreter gives") { try_random_programs(settings()); }

TEST_CASE("random programs give what the interpreter gives on simulated GPUs") { try_random_programs(gpu_settings()); }

}  // namespace
}  // namespace arrayjit::testing
