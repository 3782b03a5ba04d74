#include <doctest/doctest.h>
#include <fmt/core.h>
#include <unistd.h>

#include <cstring>
#include <filesystem>
#include <fstream>
#include <random>
#include <sstream>

#include "arrays.hpp"
#include "conformance/operations.hpp"
#include "core/types.hpp"
#include "environment.hpp"
#include "plugins/harness.hpp"
#include "sdk/system.hpp"

namespace arrayjit::testing {
namespace {

using conformance::Bits;
using conformance::bytes_of;

std::vector<Machine> x86_machines() {
  std::vector<Machine> machines;
  for (const std::string architecture : {"x86-64-v3", "x86-64-v4"}) {
    if (x86_runs(architecture)) machines.emplace_back("x86", PluginOptions{{"architecture", architecture}});
  }
  return machines;
}

/// What `compute` gives for each vector of `elements`, and for the one after it.
std::vector<Bits> mapped(const Machine& machine, ir::Type type, const std::vector<Bits>& elements,
                         const std::function<ir::Value(ir::Value, ir::Value)>& compute) {
  const ir::Kernel kernel = make_kernel([&](ir::Builder& b) {
    const auto input = [&](int ahead) {
      return b.load(buffer(b, 1, type.element), (group(b) + ahead) * type.lanes, type.lanes);
    };
    b.store(buffer(b, 0, type.element), group(b) * type.lanes, compute(input(0), input(1)));
  });
  const std::size_t size = size_of(type.element);
  std::vector<char> from((elements.size() + 2 * type.lanes) * size);
  std::vector<char> to(from.size());
  for (std::size_t at = 0; at < elements.size(); ++at) std::memcpy(&from[at * size], &elements[at], size);
  machine.run(machine.load(kernel), 0, {bytes_of(to), bytes_of(from)}, std::ssize(elements) / type.lanes + 1);
  std::vector<Bits> results(elements.size());
  for (std::size_t at = 0; at < elements.size(); ++at) std::memcpy(&results[at], &to[at * size], size);
  return results;
}

/// Runs of lanes, in the manner of every kind of shuffle that x86 has an instruction for.
std::vector<std::uint8_t> random_lanes(int lanes, std::mt19937& random) {
  const int run = std::min(1 << random() % 4, lanes);
  const int piece = std::clamp(2 << random() % 4, run, lanes);
  const int sources = 1 + static_cast<int>(random() % 2);
  const bool stays = random() % 5 == 0;
  std::vector<std::uint8_t> order;
  while (std::ssize(order) < piece) {
    const auto first = stays ? order.size() : random() % piece / run * run;
    const auto source = random() % 3 == 0 ? 2 * order.size() / piece : random() % sources;
    for (int lane = 0; lane < run; ++lane) order.push_back(first + lane + source * lanes);
  }
  while (std::ssize(order) < lanes) order.push_back(order[order.size() - piece] + piece);
  return order;
}

/// Sums the products of a column and a row into so many vectors.
ir::Kernel register_tile(int rows, int columns, int lanes) {
  return make_kernel([=](ir::Builder& b) {
    std::vector<ir::Value> sums(rows * columns);
    for (ir::Value& sum : sums) sum = b.variable(b.real({DType::f32, lanes}, 0));
    b.phase([&] {
      b.loop(b.index(0), conformance::scalar(b, 0), 1, [&](ir::Value k) {
        for (int at = 0; at < rows * columns; ++at) {
          const ir::Value left = b.read(buffer(b, 1, DType::f32), k + at / columns * 1000, 1);
          const ir::Value right = b.read(buffer(b, 2, DType::f32), k * (columns * lanes) + at % columns * lanes, lanes);
          b.set(sums[at], fma(left, right, b.get(sums[at])));
        }
      });
    });
    for (int at = 0; at < rows * columns; ++at) b.store(buffer(b, 0, DType::f32), b.index(at * lanes), b.get(sums[at]));
  });
}

/// How often each mnemonic is in the innermost loop of a listing.
std::map<std::string, int> innermost_loop(const std::string& listing) {
  const std::size_t begin = listing.rfind("begin_loop\n") + std::strlen("begin_loop\n");
  std::istringstream lines(listing.substr(begin, listing.find("end_loop", begin) - begin));
  std::map<std::string, int> counts;
  for (std::string mnemonic, rest; lines >> mnemonic && std::getline(lines, rest);) ++counts[mnemonic];
  return counts;
}

/// The bytes of the mappings with these permissions that have no file.
std::uint64_t anonymous_bytes(const std::string& permissions) {
  std::ifstream maps("/proc/self/maps");
  std::uint64_t total = 0;
  for (std::string line; std::getline(maps, line);) {
    if (line.find(" " + permissions + " ") == std::string::npos || line.find_first_of("/[") != std::string::npos)
      continue;
    total += std::stoull(line.substr(line.find('-') + 1), nullptr, 16) - std::stoull(line, nullptr, 16);
  }
  return total;
}

}  // namespace

TEST_SUITE("x86" * doctest::skip(!x86_runs())) {
  TEST_CASE("x86 needs no compiler, and offers nothing to the cache") {
    const ScopedVariable path("PATH", "/nonexistent");
    const Machine machine("x86");
    CHECK(stored_by(machine.load(storing(7))) == 7);
    CHECK(machine.target.vector_bytes >= 32);
    CHECK((machine.table().export_code == nullptr));
  }

  TEST_CASE("x86 refuses bad options, other architectures, and instructions that it lacks") {
    CHECK_REFUSED(Machine("x86", {{"registers", "3"}}), "'registers' is '3', and must be a whole number from 4 to 32");
    CHECK_REFUSED(Machine("x86", {{"registers", "8x"}}), "'registers' is '8x'");
    CHECK_REFUSED(Machine("x86", {{"perf_map", "perhaps"}}), "must be true or false");
    CHECK_REFUSED(Machine("x86", {{"architecture", "x86-64-v2"}}), "compiles for native, x86-64-v3, x86-64-v4");
    const Machine machine("x86");
    CHECK_REFUSED(machine.load(make_kernel([](ir::Builder& b) { b.barrier(); })),
                  "cannot compile the instruction barrier");
    const ir::Kernel vector_sine = make_kernel([](ir::Builder& b) {
      b.store(buffer(b, 0, DType::f32), b.index(0), call(AJ_OP_SIN, b.real({DType::f32, 4}, 1)));
    });
    CHECK_REFUSED(machine.load(vector_sine), "cannot compile the instruction sin");
  }

  TEST_CASE("x86 divides by constants as C does") {
    for (const Machine& machine : x86_machines()) {
      for (const DType type : {DType::i32, DType::u32, DType::i64, DType::u64}) {
        const std::vector<Bits> edges = conformance::edge_values(type);
        const auto number = [&](Bits bits) { return static_cast<__int128_t>(conformance::number_in(bits, type)); };
        for (const Bits divisor : edges) {
          if (number(divisor) == 0 || number(divisor) == -1) continue;
          std::vector<Bits> values = edges;
          for (const Bits edge : edges) {
            const auto multiple = static_cast<Bits>(number(edge) / number(divisor) * number(divisor));
            values.insert(values.end(), {multiple, multiple - 1});
          }
          for (const int lanes : {1, 2, machine.target.vector_bytes / static_cast<int>(size_of(type))}) {
            INFO(machine.architecture, " ", name_of(type), "x", lanes, " by ", divisor);
            std::vector<Bits> expected;
            for (const Bits value : values) {
              const __int128_t mixed = number(value) / number(divisor) + 3 * (number(value) % number(divisor));
              expected.push_back(conformance::truncated(static_cast<Bits>(mixed), type));
            }
            CHECK(mapped(machine, {type, lanes}, values, [&](ir::Value a, ir::Value) {
                    const ir::Value b = a.builder().bits(a.type(), divisor);
                    return a / b + a % b * 3;
                  }) == expected);
          }
        }
      }
    }
  }

  TEST_CASE("x86 shuffles lanes of every size in every manner") {
    std::mt19937 random(1);
    for (const Machine& machine : x86_machines()) {
      for (const DType type : {DType::u8, DType::u16, DType::f32, DType::u64}) {
        for (const int lanes : conformance::lane_counts(machine.target, size_of(type))) {
          std::vector<Bits> numbers(2 * lanes);
          for (int at = 0; at < 2 * lanes; ++at) numbers[at] = conformance::truncated(at * 0x0101'0101'0101'0101, type);
          for (int trial = 0; trial < 150 && lanes > 1; ++trial) {
            const std::vector<std::uint8_t> order = random_lanes(lanes, random);
            std::vector<Bits> got = mapped(machine, {type, lanes}, numbers,
                                           [&](ir::Value a, ir::Value b) { return a.builder().shuffle(a, b, order); });
            got.resize(lanes);
            std::vector<Bits> expected;
            expected.reserve(order.size());
            for (const int lane : order) expected.push_back(numbers[lane]);
            CHECK_MESSAGE(got == expected, machine.architecture, " ", name_of(type), "x", lanes, ", trial ", trial);
          }
        }
      }
    }
  }

  TEST_CASE("x86 keeps a whole tile in registers, and its loop has nothing to spare") {
    const Machine machine("x86");
    const auto loop_of = [&](const std::string& architecture, const ir::Kernel& kernel) {
      return innermost_loop(machine.plugin.source(architecture, {&kernel, 1}));
    };
    using Counts = std::map<std::string, int>;
    CHECK(loop_of("x86-64-v4", register_tile(14, 2, 16)) ==
          Counts{{"vfmadd231ps", 28}, {"vpbroadcastd", 14}, {"move", 2}, {"add", 2}, {"cmp", 1}});
    CHECK(loop_of("x86-64-v3", register_tile(6, 2, 8)) ==
          Counts{{"vfmadd231ps", 12}, {"vpbroadcastd", 6}, {"move", 2}, {"add", 2}, {"cmp", 1}});
    // A broadcast that is used once is an operand.
    CHECK(loop_of("x86-64-v4", register_tile(8, 1, 16)) ==
          Counts{{"vfmadd231ps", 8}, {"move", 1}, {"add", 2}, {"cmp", 1}});
  }

  TEST_CASE("x86 spills what does not fit in the registers that it is offered") {
    const ir::Kernel tile = register_tile(6, 2, 8);
    for (const std::string registers : {"4", "16"}) {
      const Machine machine("x86", {{"registers", registers}});
      const bool spills = machine.plugin.source("native", {&tile, 1}).find("[spills") != std::string::npos;
      CHECK(spills == (registers == "4"));
      std::vector<float> sums(6 * 16);
      std::vector<float> left(6000, 2);
      std::vector<float> right(5 * 16, 3);
      machine.run(machine.load(tile), 0, {bytes_of(sums), bytes_of(left), bytes_of(right)}, 1, {5});
      CHECK(sums == std::vector<float>(6 * 16, 30));
    }
  }

  TEST_CASE("x86's code is not writable, and is freed with its image") {
    const Machine machine("x86");
    const std::uint64_t before = anonymous_bytes("r-xp");
    const std::uint64_t writable = anonymous_bytes("rwxp");
    std::optional image = machine.load(storing(7));
    CHECK(anonymous_bytes("r-xp") > before);
    CHECK(anonymous_bytes("rwxp") == writable);
    image.reset();
    CHECK(anonymous_bytes("r-xp") == before);
  }

  TEST_CASE("x86 names its code for perf only when asked, with one line for each kernel") {
    const std::filesystem::path map = fmt::format("/tmp/perf-{}.map", getpid());
    std::filesystem::remove(map);
    ir::Kernel kernel = storing(7);
    kernel.hint = "two\nlines";
    Machine("x86").load(kernel);
    Machine("x86", {{"perf_map", "False"}}).load(kernel);
    CHECK_FALSE(std::filesystem::exists(map));
    Machine("x86", {{"perf_map", "true"}}).load(kernel);
    std::istringstream fields(sdk::read_file(map));
    std::filesystem::remove(map);
    std::uint64_t address = 0;
    std::uint64_t size = 0;
    std::string name;
    std::getline(fields >> std::hex >> address >> size, name, '\0');
    CHECK((address != 0 && size != 0));
    CHECK(name == " arrayjit:two?lines\n");
  }
}

}  // namespace arrayjit::testing
