// What plugin.h requires of a kernel, on tcc and on cc at each vector level.

#include <doctest/doctest.h>
#include <fmt/core.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstring>
#include <numeric>

#include "plugins/harness.hpp"
#include "plugins/operations.hpp"

namespace arrayjit::testing {
namespace {

using ir::Builder;
using ir::Value;

// ---- Operations ----------------------------------------------------------------------------------------------------

/// Vectors start this many elements into their buffers, so that they are misaligned.
constexpr int misalignment = 1;

struct OperationKernel {
  ir::Kernel kernel;
  DType output;
};

OperationKernel kernel_for(const Operation& operation) {
  Builder b;
  const Value offset = group(b) * operation.lanes + misalignment;
  const auto input = [&](int number) { return b.load(buffer(b, number, operation.input), offset, operation.lanes); };
  const Value result = operation.build(input(0), input(1), input(2));
  b.store(buffer(b, 3, result.type().element), offset, result);
  return {b.finish(operation.name), result.type().element};
}

std::vector<char> packed(const std::vector<Bits>& values, DType type) {
  const std::size_t size = size_of(type);
  std::vector<char> bytes((misalignment + values.size()) * size);
  for (std::size_t i = 0; i < values.size(); ++i) std::memcpy(&bytes[(misalignment + i) * size], &values[i], size);
  return bytes;
}

bool is_nan(Bits bits, DType type) {
  if (type == DType::f32) return std::isnan(std::bit_cast<float>(static_cast<std::uint32_t>(bits)));
  return type == DType::f64 && std::isnan(std::bit_cast<double>(bits));
}

/// Runs an operation on every pair of edge values. Gives the first wrong result, or an empty string.
std::string first_fault(const Operation& operation, DType output, const backends::Image& image, std::uint32_t kernel) {
  const std::vector<Bits> edges = edge_values(operation.input);
  const std::size_t n = edges.size();
  std::vector<Bits> a, b, c;  // NOLINT(readability-isolate-declaration)
  for (std::size_t i = 0; i < n * n || i % operation.lanes != 0; ++i) {
    a.push_back(edges[i % n]);
    b.push_back(operation.permitted ? operation.permitted(a[i], edges[(i / n + 2 * i) % n])
                                    : edges[(i / n + 2 * i) % n]);
    c.push_back(edges[(i / n * 3 + i * 5) % n]);
  }
  std::array memory = {packed(a, operation.input), packed(b, operation.input), packed(c, operation.input),
                       packed(std::vector<Bits>(a.size(), 0x5a), output)};
  launch(image, kernel, {memory[0].data(), memory[1].data(), memory[2].data(), memory[3].data()},
         std::ssize(a) / operation.lanes);

  for (std::size_t i = 0; i < a.size(); ++i) {
    const std::size_t lane = i % operation.lanes;
    const auto vector = [&](const std::vector<Bits>& all) { return std::span(all).subspan(i - lane, operation.lanes); };
    const std::optional<Bits> expected = operation.expected({vector(a), vector(b), vector(c)}, static_cast<int>(lane));
    Bits got = 0;
    std::memcpy(&got, &memory[3][(misalignment + i) * size_of(output)], size_of(output));
    if (!expected || got == *expected) continue;
    if (!operation.keeps_nans && is_nan(got, output) && is_nan(*expected, output)) continue;
    return fmt::format("{} of {:#x}, {:#x}, {:#x} gave {:#x}, not {:#x}", operation.name, a[i], b[i], c[i], got,
                       *expected);
  }
  return "";
}

void check_operations(const Machine& machine) {
  const std::vector<Operation> operations = all_operations(machine.target);
  std::vector<ir::Kernel> kernels;
  std::vector<DType> outputs;
  for (const Operation& operation : operations) {
    auto [kernel, output] = kernel_for(operation);
    kernels.push_back(std::move(kernel));
    outputs.push_back(output);
  }
  const backends::Image image = machine.load(kernels);
  for (std::uint32_t i = 0; i < operations.size(); ++i) CHECK(first_fault(operations[i], outputs[i], image, i) == "");
}

// ---- Guards --------------------------------------------------------------------------------------------------------

/// Memory that ends where touching it would crash.
class FencedPage {
public:
  FencedPage() { mprotect(end(), size_, PROT_NONE); }
  FencedPage(const FencedPage&) = delete;
  FencedPage& operator=(const FencedPage&) = delete;
  ~FencedPage() { munmap(start_, 2 * size_); }

  char* end() const { return static_cast<char*>(start_) + size_; }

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
  void operator()(Builder& b) const {
    const Value count = fixed ? b.index(*fixed) : b.pure(AJ_OP_SCALAR, {DType::i64}, {}, 0);
    const Value passes = guard == DType::boolean ? count > 0 : iota(b, {guard, lanes}) < convert(count, guard);
    const Value loaded = b.load(buffer(b, 0, element), b.index(0), lanes, passes);
    b.store(buffer(b, 1, element), b.index(0), loaded, passes);
    b.store(buffer(b, 2, element), b.index(0), loaded);
  }
};

std::vector<GuardedCopy> guarded_copies(const compiler::Target& target) {
  std::vector<GuardedCopy> copies;
  for (const DType element : {DType::u8, DType::i16, DType::i32, DType::u64, DType::f32, DType::f64}) {
    for (const int lanes : lane_counts(target, std::max<std::size_t>(size_of(element), 4))) {
      copies.push_back({element, lanes, DType::boolean});
      if (lanes == 1) continue;
      copies.insert(copies.end(), {{element, lanes, DType::i32}, {element, lanes, DType::i32, lanes - 1}});
      if (lanes <= lane_counts(target, 8).back()) copies.push_back({element, lanes, DType::i64});
    }
  }
  return copies;
}

std::vector<ir::Kernel> kernels_for(const std::vector<GuardedCopy>& copies) {
  std::vector<ir::Kernel> kernels;
  kernels.reserve(copies.size());
  for (const GuardedCopy& copy : copies) kernels.push_back(make_kernel(copy));
  return kernels;
}

void check_guards(const Machine& machine) {
  const std::vector<GuardedCopy> copies = guarded_copies(machine.target);
  const backends::Image image = machine.load(kernels_for(copies));
  const FencedPage from;
  const FencedPage to;
  for (std::uint32_t kernel = 0; const GuardedCopy& copy : copies) {
    for (int count = 0; count <= copy.lanes; count += copy.guard == DType::boolean ? copy.lanes : 1) {
      if (count != copy.fixed.value_or(count)) continue;
      INFO(fmt::format("{} of {}x{} under {}", count, name_of(copy.element), copy.lanes, name_of(copy.guard)));
      const std::size_t bytes = count * size_of(copy.element);
      std::vector<char> expected(copy.lanes * size_of(copy.element));
      std::iota(expected.begin(), expected.begin() + bytes, 1);
      std::copy_n(expected.begin(), bytes, from.end() - bytes);
      std::fill_n(to.end() - bytes, bytes, -1);
      std::vector<char> loaded(expected.size(), -1);

      launch(image, kernel, {from.end() - bytes, to.end() - bytes, loaded.data()}, 1, {count});
      CHECK(loaded == expected);
      CHECK(std::equal(to.end() - bytes, to.end(), expected.begin()));
    }
    ++kernel;
  }
}

// ---- Structure -----------------------------------------------------------------------------------------------------

/// Each group sums, in every lane, i for the even i and -1 for the odd, as i goes from the group to scalar 1 in threes.
void sum_with_branches(Builder& b, int lanes) {
  const Value sum = b.variable(b.integer({DType::i64, lanes}, 0));
  const Value out = buffer(b, 0, DType::i64);
  b.loop(group(b), b.pure(AJ_OP_SCALAR, {DType::i64}, {}, 1), 3, [&](Value i) {
    const Value before = b.get(sum);
    b.set(sum, before - 1);
    b.branch(
        equal(i % 2, 0), [&] { b.set(sum, before + i); },
        [&] {
          if (lanes > 1) b.effect(AJ_OP_PREFETCH, {DType::boolean}, {out, i * 1'000'000});
        });
  });
  b.store(out, group(b) * lanes, b.get(sum));
}

/// Writes scratch as an integer and then as a float, and reads the integer back; also through the 20th buffer.
void reuse_scratch(Builder& b) {
  const auto scratch = [&](DType element, int byte) { return b.pure(AJ_OP_SCRATCH, {element}, {}, byte); };
  const Value zero = b.pure(AJ_OP_SCALAR, {DType::i64}, {}, 0);
  b.store(scratch(DType::i32, 64), b.index(1), b.integer({DType::i32}, 7));
  b.store(scratch(DType::f32, 68), zero, b.real({DType::f32}, 1));
  b.store(buffer(b, 19, DType::i32), zero, b.load(scratch(DType::i32, 64), b.index(1), 1));
}

void check_structure(const Machine& machine) {
  const int lanes = lane_counts(machine.target, 8).back();
  std::array kernels = {make_kernel([&](Builder& b) { sum_with_branches(b, lanes); }, "*/ #error \"\\\n\xff $a"),
                        make_kernel(reuse_scratch)};
  kernels[1].scratch_bytes = 128;
  const backends::Image image = machine.load(kernels);

  std::vector<std::int64_t> sums(3 * lanes);
  launch(image, 0, {sums.data()}, 3, {0, 8});
  std::vector<std::int64_t> expected;
  for (const int sum : {0 - 1 + 6, -1 + 4 - 1, 2 - 1}) expected.insert(expected.end(), lanes, sum);
  CHECK(sums == expected);

  std::int32_t bits = 0;
  std::vector<void*> buffers(20);
  buffers.back() = &bits;
  launch(image, 1, buffers, 1, {0});
  CHECK(bits == std::bit_cast<std::int32_t>(1.0F));
}

void check_conformance(const Machine& machine) {
  check_operations(machine);
  check_guards(machine);
  check_structure(machine);
}

#ifdef __x86_64__
constexpr bool is_x86 = true;
#else
constexpr bool is_x86 = false;
#endif

}  // namespace

TEST_CASE("tcc gives each instruction its meaning") { check_conformance(Machine("tcc")); }

TEST_CASE("cc gives each instruction its meaning") { check_conformance(Machine("cc")); }

TEST_CASE("cc gives each instruction its meaning with only SSE2" * doctest::skip(!is_x86)) {
  check_conformance(Machine("cc", {{"architecture", "x86-64"}}));
}

TEST_CASE("cc gives each instruction its meaning under clang" *
          doctest::skip(std::string_view(CLANG).ends_with("NOTFOUND"))) {
  check_conformance(Machine("cc", {{"compiler", CLANG}}));
}

TEST_CASE("cc compiles each instruction for AVX-512, whatever this processor has" * doctest::skip(!is_x86)) {
  const Machine machine("cc", {{"flags", "-O0"}});
  const compiler::Target target = machine.plugin.target("x86-64-v4");
  REQUIRE(target.vector_bytes == 64);
  std::vector<ir::Kernel> kernels = kernels_for(guarded_copies(target));
  for (const Operation& operation : all_operations(target)) {
    if (operation.lanes >= 8) kernels.push_back(kernel_for(operation).kernel);
  }
  CHECK_NOTHROW(machine.plugin.compile("x86-64-v4", kernels));
}

}  // namespace arrayjit::testing
