// What plugin.h requires of a kernel.

#include <fmt/core.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstring>
#include <iterator>
#include <numeric>

#include "arrayjit/error.hpp"
#include "conformance/checks.hpp"
#include "conformance/operations.hpp"
#include "conformance/trial.hpp"
#include "core/types.hpp"

namespace arrayjit::conformance {
namespace {

using ir::Builder;
using ir::Value;

// ---- Operations ----------------------------------------------------------------------------------------------------

/// Vectors start this many elements into their buffers, so that they are misaligned.
constexpr int misalignment = 1;

std::vector<char> packed(const std::vector<Bits>& values, DType type) {
  const std::size_t size = size_of(type);
  std::vector<char> bytes((misalignment + values.size()) * size);
  for (std::size_t i = 0; i < values.size(); ++i) std::memcpy(&bytes[(misalignment + i) * size], &values[i], size);
  return bytes;
}

bool matches(Bits got, Bits expected, const Operation& operation) {
  if (got == expected || operation.match == Match::bits) return got == expected;
  const long double x = number_in(got, operation.output);
  const long double y = number_in(expected, operation.output);
  if (!std::isfinite(x) || !std::isfinite(y)) return std::isnan(x) && std::isnan(y);
  // A zero of either sign lies next to the smallest numbers of both.
  if (x == 0 && y != 0) got = expected & (Bits{1} << (8 * size_of(operation.output) - 1));
  return operation.match == Match::approximate && std::max(got, expected) - std::min(got, expected) <= 4;
}

bool is_subnormal(Bits bits, DType type) {
  const long double size = std::abs(number_in(bits, type));
  return is_float(type) && size > 0 && size < (type == DType::f32 ? 0x1p-126 : 0x1p-1022);
}

std::string shown(Bits bits, DType type) {
  const long double number = number_in(bits, type);
  if (!is_float(type)) return fmt::format("{:.0f}", number);
  if (type == DType::f32) return fmt::format("{} ({:#x})", static_cast<float>(number), bits);
  return fmt::format("{} ({:#x})", static_cast<double>(number), bits);
}

/// Runs an operation on every pair of edge values.
void check_operation(const Operation& operation, bool flushes, const Launch& launch) {
  const DType input = operation.input;
  const DType output = operation.output;
  std::vector<Bits> edges = edge_values(input);
  if (flushes) std::erase_if(edges, [&](Bits bits) { return is_subnormal(bits, input); });
  const std::size_t n = edges.size();
  std::vector<Bits> a, b, c;  // NOLINT(readability-isolate-declaration)
  for (std::size_t i = 0; i < n * n || i % operation.lanes != 0; ++i) {
    a.push_back(edges[i % n]);
    const Bits other = edges[(i / n + 2 * i) % n];
    b.push_back(operation.permitted ? operation.permitted(a[i], other) : other);
    c.push_back(edges[(i / n * 3 + i * 5) % n]);
  }
  std::array memory = {packed(std::vector<Bits>(a.size(), 0x5a), output), packed(a, input), packed(b, input),
                       packed(c, input)};
  launch({bytes_of(memory[0]), bytes_of(memory[1]), bytes_of(memory[2]), bytes_of(memory[3])},
         std::ssize(a) / operation.lanes, {});

  for (std::size_t i = 0; i < a.size(); ++i) {
    const std::size_t lane = i % operation.lanes;
    const auto vector = [&](const std::vector<Bits>& all) { return std::span(all).subspan(i - lane, operation.lanes); };
    const std::optional<Bits> wanted = operation.expected({vector(a), vector(b), vector(c)}, static_cast<int>(lane));
    if (!wanted || (flushes && is_subnormal(*wanted, output))) continue;
    const Bits expected = truncated(*wanted, output);
    Bits got = 0;
    std::memcpy(&got, &memory[0][(misalignment + i) * size_of(output)], size_of(output));
    if (matches(got, expected, operation)) continue;
    throw Error(fmt::format("expected {}, got {}, in lane {} with a = {}, b = {}, c = {}", shown(expected, output),
                            shown(got, output), lane, shown(a[i], input), shown(b[i], input), shown(c[i], input)));
  }
}

Trial operation_trial(const Operation& operation, bool flushes) {
  const auto build = [operation](Builder& b) {
    const Value offset = group(b) * operation.lanes + misalignment;
    const auto input = [&](int number) { return b.load(buffer(b, number, operation.input), offset, operation.lanes); };
    b.store(buffer(b, 0, operation.output), offset, operation.build(input(1), input(2), input(3)));
  };
  return {operation.name, build, std::bind_front(check_operation, operation, flushes), operation.lanes};
}

// ---- Guards --------------------------------------------------------------------------------------------------------

/// Memory that ends where touching it would crash.
class FencedPage {
public:
  FencedPage() { expect(start_ != MAP_FAILED && mprotect(last(0).data(), size_, PROT_NONE) == 0, "out of memory"); }
  FencedPage(const FencedPage&) = delete;
  FencedPage& operator=(const FencedPage&) = delete;
  ~FencedPage() { munmap(start_, 2 * size_); }

  std::span<std::uint8_t> last(std::size_t bytes) const {
    return std::span(static_cast<std::uint8_t*>(start_), size_).last(bytes);
  }

private:
  std::size_t size_ = sysconf(_SC_PAGESIZE);
  void* start_ = mmap(nullptr, 2 * size_, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
};

/// A guard that lets through the first few lanes: as many as scalar 0 says, or else `fixed`.
struct GuardedCopy {
  DType element;
  int lanes;
  DType guard;  ///< `boolean` for all lanes or none.
  std::optional<int> fixed = {};

  /// Copies buffer 0 to buffer 1 under the guard, and all that it loaded to buffer 2.
  void build(Builder& b) const {
    const Value count = fixed ? b.index(*fixed) : scalar(b, 0);
    const Value passes = guard == DType::boolean ? count > 0 : iota(b, {guard, lanes}) < convert(count, guard);
    const Value loaded = b.load(buffer(b, 0, element), b.index(0), lanes, passes);
    b.store(buffer(b, 1, element), b.index(0), loaded, passes);
    b.store(buffer(b, 2, element), b.index(0), loaded);
  }

  void operator()(const Launch& launch) const {
    const FencedPage source;
    const FencedPage destination;
    for (int count = 0; count <= lanes; count += guard == DType::boolean ? lanes : 1) {
      if (count != fixed.value_or(count)) continue;
      const std::span from = source.last(count * size_of(element));
      const std::span to = destination.last(from.size());
      std::iota(from.begin(), from.end(), 1);
      std::fill(to.begin(), to.end(), 0xff);
      std::vector<std::uint8_t> loaded(lanes * size_of(element), 0xff);
      launch({bytes_of(from), bytes_of(to), bytes_of(loaded)}, 1, {count});

      const auto verify = [&](const char* what, std::span<const std::uint8_t> bytes) {
        std::vector<std::int64_t> expected(from.begin(), from.end());
        expected.resize(bytes.size());
        expect_equal(fmt::format("with {} lanes passing, the {} byte", count, what),
                     std::vector<std::int64_t>(bytes.begin(), bytes.end()), expected);
      };
      verify("loaded", loaded);
      verify("stored", to);
    }
  }
};

void add_guard_trials(std::vector<Trial>& trials, DType element, const compiler::Target& target) {
  const auto add = [&](const GuardedCopy& copy) {
    const std::string name = fmt::format("{}x{} load and store under a {}guard of {}", name_of(element), copy.lanes,
                                         copy.fixed ? "constant " : "", name_of(copy.guard));
    trials.push_back({name, [copy](Builder& b) { copy.build(b); }, copy, copy.lanes});
  };
  for (const int lanes : lane_counts(target, std::max<std::size_t>(size_of(element), 4))) {
    add({element, lanes, DType::boolean});
    if (lanes == 1) continue;
    add({element, lanes, DType::i32});
    add({element, lanes, DType::i32, lanes - 1});
    if (lanes <= lane_counts(target, 8).back()) add({element, lanes, DType::i64});
  }
}

Trials trials_on(DType type, const compiler::Target& target, bool flushes) {
  Trials trials{std::string(name_of(type)), {}, lone_thread(target)};
  for (const Operation& operation : operations_on(type, target))
    trials.all.push_back(operation_trial(operation, flushes));
  add_guard_trials(trials.all, type, target);
  return trials;
}

// ---- Structure -----------------------------------------------------------------------------------------------------

/// Each group sums, in every lane, i for the even i and -1 for the odd, as i goes from the group to scalar 1 in threes.
Trial sum_with_branches(const std::string& name, int lanes, bool prefetches) {
  const auto build = [=](Builder& b) {
    const Value sum = b.variable(b.integer({DType::i64, lanes}, 0));
    const Value out = buffer(b, 0, DType::i64);
    b.loop(group(b), scalar(b, 1), 3, [&](Value i) {
      const Value before = b.get(sum);
      b.set(sum, before + i);
      b.branch(
          equal(i % 2, 0),
          [&] {
            if (prefetches) b.prefetch(out, i * 1'000'000);
          },
          [&] { b.set(sum, before - 1); });
    });
    b.store(out, group(b) * lanes, b.get(sum));
  };
  const auto check = [=](const Launch& launch) {
    std::vector<std::int64_t> expected;
    for (const int sum : {0 - 1 + 6, -1 + 4 - 1, 2 - 1, -1 + 6, 4 - 1, -1, 6, -1, 0}) {
      expected.insert(expected.end(), lanes, sum);
    }
    std::vector<std::int64_t> sums(expected.size(), 99);
    launch({bytes_of(sums)}, std::ssize(sums) / lanes, {0, 8});
    expect_equal("sums", sums, expected);
  };
  return {name, build, check, lanes};
}

/// Sums i until it reaches scalar 0, where the loop is left between reading the sum and setting it.
Trial sum_until_break() {
  const auto build = [](Builder& b) {
    const Value sum = b.variable(b.index(0));
    b.loop(b.index(0), b.index(100), 1, [&](Value i) {
      const Value next = b.get(sum) + i;
      b.break_if(i >= scalar(b, 0));
      b.set(sum, next);
    });
    b.store(buffer(b, 0, DType::i64), b.index(0), b.get(sum));
  };
  const auto check = [](const Launch& launch) {
    std::array<std::int64_t, 1> sum{};
    launch({bytes_of(sum)}, 1, {5});
    expect_equal("sum", sum, {10});
  };
  return {"leaving a loop early", build, check};
}

/// Streams vectors to every alignment.
Trial stream_anywhere(int lanes) {
  const auto build = [=](Builder& b) {
    const Value offset = group(b) * (lanes + 1);
    b.stream(buffer(b, 0, DType::i64), offset, iota(b, {DType::i64, lanes}) + offset);
    b.stream(buffer(b, 0, DType::i64), offset + lanes, offset + lanes);
  };
  const auto check = [=](const Launch& launch) {
    std::vector<std::int64_t> expected((lanes + 1) * lanes);
    std::iota(expected.begin(), expected.end(), 0);
    std::vector<std::int64_t> stored(expected.size(), -1);
    launch({bytes_of(stored)}, lanes, {});
    expect_equal("stored", stored, expected);
  };
  return {"streaming stores", build, check, lanes};
}

/// Each lane takes the element that many places back from the last.
template <typename Element>
Trial gather_backwards(DType type, int lanes) {
  const auto build = [=](Builder& b) {
    const Value gathered = b.gather(buffer(b, 0, type), b.index(2 * lanes), iota(b, {DType::i32, lanes}) * -2, true);
    b.store(buffer(b, 1, type), b.index(0), gathered);
  };
  const auto check = [=](const Launch& launch) {
    std::vector<Element> table(2 * lanes + 1);
    std::iota(table.begin(), table.end(), 0);
    std::vector<std::int64_t> expected(lanes);
    for (int lane = 0; lane < lanes; ++lane) expected[lane] = table[2 * (lanes - lane)];
    std::vector<Element> gathered(lanes);
    launch({bytes_of(table), bytes_of(gathered)}, 1, {});
    expect_equal("gathered", std::vector<std::int64_t>(gathered.begin(), gathered.end()), expected);
  };
  return {"gathers of " + std::to_string(8 * sizeof(Element)) + " bits", build, check, lanes};
}

/// Writes scratch as an integer and then as a float, and reads the integer back into the 20th buffer.
Trial reuse_scratch() {
  const auto build = [](Builder& b) {
    const auto scratch = [&](DType element, int byte) { return b.pure(AJ_OP_SCRATCH, {element}, {}, byte); };
    const Value zero = scalar(b, 0);
    b.store(scratch(DType::i32, 64), b.index(1), b.integer({DType::i32}, 7));
    b.store(scratch(DType::f32, 68), zero, b.real({DType::f32}, 1));
    b.store(buffer(b, 19, DType::i64), zero, convert(b.load(scratch(DType::i32, 64), b.index(1), 1), DType::i64));
  };
  const auto check = [](const Launch& launch) {
    std::array<std::int64_t, 1> bits{};
    launch(std::vector(20, bytes_of(bits)), 1, {0});
    expect_equal("bits", bits, {std::bit_cast<std::int32_t>(1.0F)});
  };
  return {"scratch that is read as another type, and 20 buffers", build, check};
}

/// Every trial that a target can take. `flushes` says that it has no subnormals.
std::vector<Trials> trials_for(const compiler::Target& target, bool flushes) {
  std::vector<Trials> sets;
  for (const DType type : element_types) {
    if (type != DType::f64 || target.f64) sets.push_back(trials_on(type, target, flushes));
  }
  const int lanes = lane_counts(target, 8).back();
  const std::uint32_t workgroup = lone_thread(target);
  sets.push_back({"control flow",
                  {sum_with_branches("loops, branches and variables", lanes, false), reuse_scratch()},
                  workgroup,
                  128});
  sets.push_back(
      {"*/ #error \"\\\n\xff $a", {sum_with_branches("a hint that is not fit for source text", 1, false)}, workgroup});
  if (target.prefetch)
    sets.push_back({"prefetch", {sum_with_branches("prefetch outside a buffer", lanes, true)}, workgroup});
  if (target.streams) sets.push_back({"stream", {stream_anywhere(lanes)}, workgroup});
  for (int width = 2; width <= lanes && target.gathers; width *= 2) {
    sets.push_back(
        {"gather",
         {gather_backwards<std::int32_t>(DType::i32, width), gather_backwards<std::int64_t>(DType::i64, width)},
         workgroup});
  }
  if (target.breaks && !target.workgroups) sets.push_back({"break", {sum_until_break()}, workgroup});
  if (target.workgroups) {
    std::ranges::move(workgroup_trials(*target.workgroups, target.f64, !flushes), std::back_inserter(sets));
  }
  return sets;
}

}  // namespace

void check_instructions(Suite& suite, const Machine& machine) {
  const compiler::Target& target = machine.target;
  const bool flushes = (machine.described.flags & AJ_TARGET_NO_SUBNORMALS) != 0;
  for (const Trials& trials : trials_for(target, flushes)) run_trials(suite, machine, trials);

  const auto note = [&](bool has, const std::string& capability, const char* name) {
    if (!has) suite.skip(name, "the plugin has no " + capability);
  };
  note(target.f64, "f64", "f64 instructions");
  note(target.prefetch, "prefetch", "prefetch outside a buffer");
  note(target.vector_bytes != 0, "vectors", "vector instructions");
  note(target.workgroups.has_value(), "workgroups", "workgroup and atomic instructions");
  if (!target.workgroups) return;
  note(target.workgroups->atomic_add, "ATOMIC_ADD", "atomic adds");
  note(target.workgroups->subgroup != 0, "SUBGROUP_SHUFFLE", "subgroup shuffles");
}

std::vector<ir::Kernel> instruction_kernels(const compiler::Target& target, int least_lanes) {
  std::vector<ir::Kernel> kernels;
  for (Trials& trials : trials_for(target, false)) {
    std::erase_if(trials.all, [&](const Trial& trial) { return trial.lanes < least_lanes; });
    if (!trials.all.empty()) kernels.push_back(trials.kernel());
  }
  return kernels;
}

}  // namespace arrayjit::conformance
