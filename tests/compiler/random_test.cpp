// Holds random programs against the interpreter. To run more of them, or one again:
//
//     ARRAYJIT_FIRST_SEED=1000 ARRAYJIT_SEEDS=500 ctest --test-dir build -R random --verbose
//
// ARRAYJIT_PROGRAMS chooses their kind: formulas, ranges, sorts, loops, mixed, functions or gradients.
// There is a test for each backend, such as random_cc or pocl_random, so -R chooses among them. That is why the cases
// here are skipped unless they are asked for.

#include <doctest/doctest.h>
#include <fmt/format.h>

#include <cmath>
#include <cstdlib>
#include <deque>
#include <iostream>
#include <numeric>
#include <random>

#include "arrayjit/jit.hpp"
#include "arrays.hpp"
#include "chosen_backends.hpp"
#include "compiler/execute.hpp"
#include "compiler/generator.hpp"
#include "compiler/paths.hpp"

namespace arrayjit::testing {
namespace {

using oracle::Leeway;

unsigned from_environment(const char* name, unsigned fallback) {
  const char* text = std::getenv(name);
  return text == nullptr ? fallback : static_cast<unsigned>(std::stoul(text));
}

/// Unless one kind is asked for, about half have only formulas, and the rest have everything, some with gradients.
ProgramKind kind_of_program(unsigned seed) {
  const char* name = std::getenv("ARRAYJIT_PROGRAMS");
  const std::map<std::string, ProgramKind> kinds{
      {"formulas", ProgramKind::formulas},  {"ranges", ProgramKind::ranges}, {"sorts", ProgramKind::sorts},
      {"loops", ProgramKind::loops},        {"mixed", ProgramKind::mixed},   {"functions", ProgramKind::functions},
      {"gradients", ProgramKind::gradients}};
  if (name != nullptr) return kinds.at(name);
  return seed % 11 < 6 ? ProgramKind::formulas : seed % 11 < 9 ? ProgramKind::functions : ProgramKind::gradients;
}

/// Counts what the programs reached, since agreement on NaN, or in one plain loop, would say little.
class Coverage {
public:
  void add_trial(const std::string& where, const Paths& paths) {
    ++counts_["programs"];
    ++counts_["programs on " + where];
    for (const std::string_view path : paths) ++counts_[fmt::format("programs with {}", path)];
  }

  void add_failed_check() { ++counts_["programs that must fail a check"]; }

  /// Each array counts as one, whatever its size.
  void add_result(const std::string& kind, const std::vector<oracle::Bounded>& elements) {
    if (elements.empty()) return;
    const auto add_share = [&](const char* name, const auto& holds) {
      counts_[kind + name] += static_cast<double>(std::count_if(elements.begin(), elements.end(), holds)) /
                              static_cast<double>(elements.size());
    };
    ++counts_[kind];
    add_share(" held to the bit", [](const auto& x) { return x.leeway == Leeway::none; });
    add_share(" held to bounds", [](const auto& x) { return x.leeway == Leeway::some; });
    add_share(" held, and finite", [](const auto& x) { return is_finite(x); });
    add_share(" held, finite and not zero", [](const auto& x) { return is_finite(x) && exact_value(x.value) != 0; });
  }

  void report() {
    for (const auto& [name, count] : counts_) fmt::print("{:8.0f} {}\n", count, name);
    constexpr double enough_to_judge = 12;
    for (const std::string kind : {"results", "gradients"}) {
      if (counts_[kind] >= enough_to_judge) CHECK(counts_[kind + " held, finite and not zero"] > counts_[kind] / 2);
    }
  }

private:
  static bool is_finite(const oracle::Bounded& x) {
    return x.leeway != Leeway::any && std::isfinite(exact_value(x.value));
  }

  std::map<std::string, double> counts_;
};

/// The first element of each result that the oracle does not permit.
std::string first_forbidden(const oracle::Arrays& results, const oracle::Permitted& permitted) {
  std::string faults;
  for (const auto& [name, elements] : permitted) {
    const Array result = oracle::as_parts(results.at(name)).dense();
    if (result.size() != std::ssize(elements)) return name + " has the wrong size";
    for (std::size_t i = 0; i < elements.size(); ++i) {
      const oracle::Scalar got = oracle::load(result.data(), result.dtype(), i);
      const oracle::Bounded& want = elements[i];
      if (want.permits(got)) continue;
      faults += fmt::format("element {} of {} is {}, not {}. ", i, name, exact_value(got),
                            want.leeway == Leeway::some ? fmt::format("from {} to {}", want.least, want.most)
                                                        : fmt::format("{}", exact_value(want.value)));
      break;
    }
  }
  return faults;
}

/// One way to run one program.
struct Trial {
  std::string where;
  Paths paths;  ///< If they are known.
  std::function<oracle::Arrays()> run;
};

void check_trial(const RandomProgram& random, const Trial& trial, Coverage& coverage) {
  INFO("on ", trial.where);
  coverage.add_trial(trial.where, trial.paths);
  const language::Program program = checked(random.text);
  oracle::Permitted permitted;
  try {
    permitted = oracle::permitted_results(program, random.inputs, random.run_indices);
  } catch (const Error&) {
    coverage.add_failed_check();
    CHECK_REFUSED(trial.run(), "is out of range for");
    return;
  }
  for (const auto& [name, elements] : permitted)
    coverage.add_result(name.starts_with("by_") ? "gradients" : "results", elements);
  CHECK(first_forbidden(trial.run(), permitted) == "");
}

/// Runs the chosen seeds, and after them the first that reaches each `wanted` path that they did not.
void try_random_programs(unsigned usual_count, const Paths& wanted,
                         const std::function<Trial(unsigned, const RandomProgram&)>& trial_of) {
  constexpr unsigned most_further_seeds = 5000;
  const unsigned first = from_environment("ARRAYJIT_FIRST_SEED", 0);
  const unsigned count = from_environment("ARRAYJIT_SEEDS", usual_count);
  Paths missing = count < usual_count || std::getenv("ARRAYJIT_PROGRAMS") != nullptr ? Paths{} : wanted;
  Coverage coverage;
  for (unsigned seed = first; seed < first + count + (missing.empty() ? 0 : most_further_seeds); ++seed) {
    const RandomProgram random = random_program(seed, kind_of_program(seed));
    const bool is_chosen = seed < first + count;
    // A crash or a hang would show nothing of what is only logged.
    if (is_chosen) std::cout << (count == 1 ? random.text : fmt::format("{} ", seed)) << std::flush;
    INFO("seed ", seed, "\n", random.text);
    const Trial trial = trial_of(seed, random);
    const bool reaches_more =
        std::erase_if(missing, [&](std::string_view path) { return trial.paths.contains(path); }) > 0;
    if (is_chosen || reaches_more) CHECK_NOTHROW(check_trial(random, trial, coverage));
  }
  std::cout << '\n' << std::flush;
  coverage.report();
  CHECK_MESSAGE(missing.empty(), "no program reached ", fmt::format("{}", fmt::join(missing, ", ")));
}

/// The only other way to have intermediates computed again by each reader is to make them huge.
void make_virtual(language::Program& program, const compiler::Target& target) {
  const auto work = [&] {
    double total = 0;
    for (const compiler::KernelRoutine& routine : compiler::lower(program, target).routines) total += routine.work;
    return total;
  };
  const double most_work = 10 * work();  // A long sum inside another would keep the simulator busy for hours.
  for (const language::ArrayId id : program.arrays.ids()) {
    if (program.arrays[id].role != language::Role::tmp) continue;
    program.arrays[id].mode = MemoryMode::virtual_array;
    try {
      if (work() > most_work) program.arrays[id].mode.reset();
    } catch (const Error&) {
      program.arrays[id].mode.reset();
    }
  }
}

/// Gives the inputs their axes in any order, some of them backwards, and some with gaps.
void make_strided(language::Program& program, unsigned seed) {
  std::mt19937 random(seed);
  for (const language::ArrayId id : program.arrays.ids()) {
    language::ArrayDecl& array = program.arrays[id];
    if ((array.role != language::Role::in && array.role != language::Role::inout) || array.elements() <= 1) continue;
    std::vector<std::size_t> axes(array.shape.size());
    std::iota(axes.rbegin(), axes.rend(), 0);
    if (random() % 2 == 0) std::shuffle(axes.begin(), axes.end(), random);
    language::Layout layout{.strides = Strides(axes.size()), .may_have_gaps = true};
    for (const std::size_t axis : axes) {
      const std::int64_t step = layout.size + static_cast<std::int64_t>(random() % 3 == 0 ? random() % 4 : 0);
      const bool is_reversed = random() % 4 == 0;
      layout.strides[axis] = is_reversed ? -step : step;
      layout.offset += is_reversed ? step * (array.shape[axis] - 1) : 0;
      layout.size += step * (array.shape[axis] - 1);
    }
    array.layout = layout;
  }
}

void try_in_turn(const std::vector<Setting>& settings, unsigned usual_count, const Paths& wanted) {
  try_random_programs(usual_count, wanted, [&](unsigned seed, const RandomProgram& random) {
    const Setting& setting = settings[seed % settings.size()];
    language::Program program = checked(random.text);
    if (seed % 5 < 2 && !setting.target.workgroups) make_strided(program, seed);
    if (seed % 4 == 0) make_virtual(program, setting.target);
    if (from_environment("ARRAYJIT_SEEDS", 0) == 1) std::cout << compiler::explain_plan(program, setting.target);
    return Trial{setting.name, paths_of(compiler::run_pipeline(program, setting.target)), [&, program, seed] {
                   return execute(program, setting, random.inputs, random.run_indices, seed % 7 == 0);
                 }};
  });
}

TEST_CASE("random programs are valid, and the interpreter holds most of their results" *
          doctest::test_suite("random_oracle") * doctest::skip()) {
  try_random_programs(20, {}, [](unsigned, const RandomProgram& random) {
    return Trial{
        "the interpreter", {}, [&] { return oracle::interpret(random.text, random.inputs, random.run_indices); }};
  });
}

TEST_CASE("a random call gives what its body does when it is written out") {
  const unsigned first = from_environment("ARRAYJIT_FIRST_SEED", 0);
  for (unsigned seed = first; seed < first + from_environment("ARRAYJIT_SEEDS", 30); ++seed) {
    const RandomProgram random = random_program(seed, ProgramKind::functions);
    INFO("seed ", seed, "\n", random.text);
    const auto results_of = [&](const std::string& text) -> std::optional<oracle::Arrays> {
      const language::Program program = checked(text);
      try {
        return oracle::interpret(program, random.inputs, random.run_indices);
      } catch (const Error&) {
        return std::nullopt;
      }
    };
    const auto called = results_of(random.text);
    const auto plain = results_of(written_out(seed));
    REQUIRE(called.has_value() == plain.has_value());
    if (called) CHECK(first_difference(*called, *plain) == "");
  }
}

TEST_CASE("random programs are right through the runtime" * doctest::test_suite("random_runtime") * doctest::skip()) {
  const std::vector<std::string> backends = chosen_backends("tcc");
  // A few seconds' worth.
  const unsigned usual_count = backends[0].ends_with("tcc") || backends[0].ends_with("x86") ? 200
                               : backends[0].ends_with("opencl")                            ? 4
                                                                                            : 12;
  try_random_programs(usual_count, {}, [&](unsigned seed, const RandomProgram& random) {
    const Options options{.backend = backends[seed % backends.size()], .threads = static_cast<int>(2 + seed % 3)};
    Arguments arguments(random.inputs.begin(), random.inputs.end());
    arguments.insert(random.run_indices.begin(), random.run_indices.end());
    const Function function = jit(random.text, options);
    return Trial{options.backend, {}, [=] { return function(arguments); }};
  });
}

TEST_CASE("random programs are right on made-up CPUs" * doctest::test_suite("random_cpus") * doctest::skip()) {
  const Machine& quick = quick_machine();
  Setting unfused = with_tiny_caches(quick, 16, 32, 3);
  unfused.target.fast_fma = false;
  unfused.target.gathers = false;
  try_in_turn({with_tiny_caches(quick, 64, 32, 16), with_tiny_caches(quick, 32, 16, 8), unfused}, 60,
              {"blocks of terms",
               "compensated updates",
               "early stops",
               "fused rows",
               "hashed updates",
               "interleaved rows",
               "packed chunks",
               "panels",
               "recomputed reductions",
               "register tiles",
               "reused locals",
               "scatters",
               "several groups",
               "stencils",
               "terms across lanes",
               "transposes",
               "unmasked interiors",
               "vectors across rows",
               "checks in nests",
               "loops inside rows",
               "loops of launches",
               "masked tails",
               "pauses",
               "replayed loops",
               "scans",
               "segments",
               "sorts",
               "swapped buffers"});
}

TEST_CASE("random programs are right on x86 with few registers" * doctest::test_suite("random_spills") *
          doctest::skip()) {
  std::deque<Machine> machines;
  std::vector<Setting> all;
  for (const std::string architecture : {"x86-64-v3", "x86-64-v4"}) {
    if (!x86_runs(architecture)) continue;
    for (const std::string registers : {"4", "5", "7", "10", "32"}) {
      const Machine& machine =
          machines.emplace_back("x86", PluginOptions{{"architecture", architecture}, {"registers", registers}});
      all.push_back({fmt::format("{} with {} registers", architecture, registers), &machine, machine.target});
    }
    all.push_back(with_tiny_caches(machines.back(), 64, 32, 16));
  }
  // The seed also picks the layouts, so the number of settings shares no factor with the numbers that it is taken by.
  while (std::gcd(all.size(), 4 * 5 * 7) != 1) all.push_back(all.front());
  try_in_turn(all, 200, {"register tiles", "transposes", "scatters"});
}

TEST_CASE("random programs are right on simulated GPUs" * doctest::test_suite("random_gpus") * doctest::skip()) {
  try_in_turn(gpu_settings(), 60,
              {"atomic adds",
               "atomic swaps",
               "barriers",
               "blocks of terms",
               "early stops",
               "fused rows",
               "hashed updates",
               "locals in registers",
               "locals in workgroup memory",
               "recomputed reductions",
               "register tiles",
               "several groups",
               "staged operands",
               "teams of threads",
               "transposes",
               "loops inside rows",
               "loops of launches",
               "replayed loops",
               "segments",
               "sorts"});
}

}  // namespace
}  // namespace arrayjit::testing
