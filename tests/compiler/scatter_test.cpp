#include <doctest/doctest.h>
#include <fmt/format.h>

#include <cmath>
#include <limits>

#include "arrays.hpp"
#include "compiler/execute.hpp"

namespace arrayjit::testing {
namespace {

/// One for each way of adding up: on a CPU and a GPU, with f64 and without, and with an atomic add and without.
std::vector<Setting> adders(bool needs_f64 = false) {
  std::vector<Setting> all{settings()[0], settings()[1], gpu_settings()[1], gpu_settings()[2]};
  if (needs_f64) return all;
  for (Setting setting : {settings()[1], gpu_settings()[1]}) {
    setting.name += " without f64";
    setting.target.f64 = false;
    all.push_back(setting);
  }
  return all;
}

std::vector<double> result_of(const std::string& text, const Setting& setting) {
  return elements_of(execute(checked(text), setting, {}).at("y"));
}

TEST_CASE("small updates are not lost beside a large total, whether they are few or many for their target") {
  for (const int size : {2, 5000}) {
    for (const auto& [type, large] : {std::pair{"f16", 0x1p11}, {"bf16", 0x1p8}, {"f32", 0x1p24}, {"f64", 0x1p53}}) {
      const std::string text = fmt::format(
          "out y: {}[{}]; at[n < 1025] = n % 2 * (n < 1024); y[at[n]] += where(n == 0, {:.1f}, n < 1024)\n"
          "y[at[n] * 0] -= where(n < 8, 0.125, 0)",
          type, size, large);
      for (const Setting& setting : adders(std::string(type) == "f64")) {
        INFO("on ", setting.name, "\n", text);
        const std::vector<double> y = result_of(text, setting);
        CHECK(std::abs(y[0] - (large + 510)) <= 2);
        CHECK(y[1] == 512);
      }
    }
  }
}

TEST_CASE("each element's updates are added to its own precision, however small it is beside the others") {
  for (const auto& [type, epsilon] : {std::pair{"f32", 0x1p-23}, {"f64", 0x1p-52}}) {
    const std::string text = fmt::format("out y: {0}[2]; y[n % 2] += one[n] * where(n % 2 == 0, 1e-30, 1e30)", type);
    const language::Program program = checked(fmt::format("in one: {}[20000]; {}", type, text));
    const Array ones = convert(array_of(std::vector<double>(20000, 1)), program.arrays[{}].type);
    for (const Setting& setting : adders(std::string(type) == "f64")) {
      INFO("on ", setting.name, "\n", text);
      const std::vector<double> y = elements_of(execute(program, setting, {{"one", ones}}).at("y"));
      CHECK(std::abs(y[0] / 1e-26 - 1) < 2 * epsilon);
      CHECK(std::abs(y[1] / 1e34 - 1) < 2 * epsilon);
    }
  }
}

TEST_CASE("colliding updates keep infinities, NaN and the sign of a zero") {
  constexpr double inf = std::numeric_limits<double>::infinity();
  for (const DType type : {DType::f32, DType::f64}) {
    const std::string text =
        fmt::format("in at: u8[10]; in x: {0}[10]; inout y: {0}[6]; y[at[n]] += x[n]", name_of(type));
    agrees_in(adders(type == DType::f64), text, 0, [&](oracle::Arrays& inputs) {
      inputs.at("at").assign(array_of<std::uint8_t>({0, 0, 1, 1, 2, 2, 3, 3, 4, 4}));
      inputs.at("x").assign(convert(array_of<double>({inf, 1, inf, -inf, std::nan(""), 1, -0.0, -0.0, 1, -1}), type));
      inputs.at("y").assign(convert(array_of<double>({1, 1, 1, -0.0, -0.0, -0.0}), type));
    });
  }
}

TEST_CASE("narrow products and integer targets are rounded once, not at each update") {
  for (const Setting& setting : adders()) {
    CAPTURE(setting.name);
    const std::string each = "; one[n < 1000] = f32(1); y[i < 2] = 1; y[n // 1000] ";
    CHECK(result_of("out y: f16[2]" + each + "*= 1.0004 * one[n]", setting) == std::vector{1527.0 / 1024, 1.0});
    CHECK(result_of("out y: f16[2]" + each + "/= 0.9996 * one[n]", setting) == std::vector{1528.0 / 1024, 1.0});
    CHECK(result_of("out y: i32[2]" + each + "/= 0.999 * one[n]", setting) == std::vector{2.0, 1.0});
    CHECK(result_of("out y: i32[2]" + each + "+= one[n] / 4", setting) == std::vector{251.0, 1.0});
  }
  agrees_in(adders(), "out y: i64[2]; one[n < 99] = f32(1); y[i < 2] = i * (2 ** 60 + 1); y[n // 99] += one[n]");
}

TEST_CASE("updates that read at a remainder of their index are rounded once too") {
  const language::Program program =
      checked("in at: i32[5]; in terms: f32[2]; out y: bf16[2]; y[i < 2] = 256; y[at[n]] += terms[n % 2]");
  const oracle::Arrays inputs = {{"at", array_of(std::vector{0, 1, 1, 1, 0}, {5})},
                                 {"terms", array_of(std::vector{1.0F, 0.5F}, {2})}};
  for (const Setting& setting : adders()) {
    CAPTURE(setting.name);
    CHECK(elements_of(execute(program, setting, inputs).at("y")) == std::vector{258.0, 258.0});
  }
}

TEST_CASE("updates land where a virtual sum says, though it divides their index") {
  language::Program program = checked(R"(in x: i32[4, 9]; out y: i32[20]; y[i < 20] = 0
      at[n < 8] = sum[k](x[n // 2, k]); y[(n + at[n]) % 20] += 1)");
  for (const language::ArrayId id : program.arrays.ids()) {
    if (program.arrays[id].name == "at") program.arrays[id].mode = MemoryMode::virtual_array;
  }
  std::vector<double> expected(20);
  std::fill_n(expected.begin() + 9, 8, 1);
  for (const Setting& setting : adders()) {
    CAPTURE(setting.name);
    CHECK(elements_of(execute(program, setting, {{"x", array_of(std::vector(36, 1), {4, 9})}}).at("y")) == expected);
  }
}

TEST_CASE("a long product of updates near one keeps its accuracy") {
  const std::string text = "out y: f32[1]; near[n < 5000] = f32(1 + 2.0 ** -23); y[0] = 1.5; y[n // 5000] *= near[n]";
  for (const Setting& setting : adders(true)) {
    CAPTURE(setting.name);
    CHECK(std::abs(result_of(text, setting)[0] - 1.5 * std::pow(1 + 0x1p-23, 5000)) < 0x1p-23);
  }
}

TEST_CASE("updates to an empty array are out of range") {
  for (const char* text :
       {"in at: i64[3]; out y: f32[0]; y[at[n]] += 1", "in at: i64[3]; out y: f64[0, 3]; y[at[n], 1] += 1"}) {
    const language::Program program = checked(text);
    for (const Setting& setting : adders(true)) {
      CHECK_REFUSED(execute(program, setting, whole_inputs(program, 1)), "is out of range");
    }
  }
}

TEST_CASE("a few updates to a large array find each other along any of its axes") {
  for (const char* type : {"f32", "f64", "f16"}) {
    const std::string arrays = fmt::format("in at: u8[3, 20]; in x: {0}[3, 20, 11]; inout y: {0}", type);
    const std::vector<Setting> all = adders(std::string(type) == "f64");
    agrees_in(all, arrays + "[900, 11]; y[at[b, n] * 200 + n // 4, d] += x[b, n, d] * y[n + 1, d]");
    agrees_in(all, arrays + "[3, 11, 30, 2, 30]; y[b, d, at[b, n], 1, n % 7] -= x[b, n, d]");
  }
}

TEST_CASE("keys that crowd into one bucket are still told apart") {
  // Multiples of a large Fibonacci number are the worst case for hashing by the golden ratio.
  const std::string text = R"(in x: f32[512]; out y; tmp t: f32[700000]
      t[n % 256 * 2584 + i32(x[n])] += x[n]; y[k < 256] = t[k * 2584])";
  for (const Setting& setting : {settings()[1], gpu_settings()[1]}) {
    const Array x = array_of(std::vector<float>(512, 0.5));
    CHECK(elements_of(execute(checked(text), setting, {{"x", x}}).at("y")) == std::vector<double>(256, 1));
  }
}

TEST_CASE("the memory for colliding updates follows the updates or the target, whichever is smaller") {
  const auto memory = [](const std::string& text, const Setting& setting) {
    const compiler::KernelProgram lowered = compiler::lower(checked(text), setting.target);
    std::uint64_t bytes = lowered.workspace_bytes;
    for (const ir::Kernel& kernel : lowered.kernels) bytes += kernel.scratch_bytes;
    return bytes;
  };
  for (const Setting& setting : adders()) {
    CAPTURE(setting.name);
    CHECK(memory("in at: i64[1000]; inout y: f32[1000000000]; y[at[n]] += 1", setting) < 100'000);
    CHECK(memory("in at: i64[1000000000]; inout y: f32[1000]; y[at[n]] += 1", setting) < 100'000);
  }
}

TEST_CASE("a long scatter is launched in rounds, which between them make every update") {
  const language::Program program = checked("in one: i32[20000003]; out y: i32[2]; y[n % 2 * one[n]] += 1");
  Setting unoptimized = settings()[0];
  unoptimized.target.vector_bytes = 0;
  CHECK(compiler::lower(program, unoptimized.target).routines[0].launches.back().rounds > 1);
  const Array ones = array_of(std::vector<std::int32_t>(20'000'003, 1));
  CHECK(elements_of(execute(program, unoptimized, {{"one", ones}}).at("y")) == std::vector{10'000'002.0, 10'000'001.0});
}

TEST_CASE("no group of a long kernel has more than a moment's work") {
  for (const char* text : {"in x: f32[1000000]; out y; y[i] = sum[j](exp(-(x[i] - x[j]) ** 2))",
                           "in x: f32[1000000]; out y; y = max[i, j](x[i] * x[j])",
                           "in x: u8[1000000]; out y: i64[256]; y[abs(x[i] - x[j])] += 1"}) {
    CAPTURE(text);
    std::int64_t parts = 0;
    const compiler::KernelProgram lowered = compiler::lower(checked(text), settings()[0].target);
    for (const compiler::Launch& launch : lowered.routines[0].launches) {
      parts = std::max(parts, launch.groups * launch.rounds);
    }
    CHECK(1e12 / static_cast<double>(parts) < 4e9);
    CHECK(lowered.workspace_bytes < 1 << 20);
  }
}

}  // namespace
}  // namespace arrayjit::testing
