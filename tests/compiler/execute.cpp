#include "compiler/execute.hpp"

#include <doctest/doctest.h>
#include <fmt/format.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cmath>
#include <cstring>
#include <random>

#include "compiler/access.hpp"
#include "compiler/arithmetic.hpp"
#include "compiler/simulator.hpp"
#include "core/layout.hpp"
#include "core/types.hpp"
#include "language/language.hpp"
#include "oracle/scalar.hpp"
#include "plain_product.hpp"

namespace arrayjit::testing {
namespace {

constexpr char rubbish = 0x5a;

std::shared_ptr<void> fenced_memory(std::int64_t bytes, bool guard_the_start) {
  const std::int64_t page = sysconf(_SC_PAGESIZE);
  const std::int64_t inside = compiler::round_up(bytes, page);
  auto* mapping = static_cast<char*>(mmap(nullptr, inside + 2 * page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
  mprotect(mapping + page, inside, PROT_READ | PROT_WRITE);
  std::memset(mapping + page, rubbish, inside);
  return {mapping + page + (guard_the_start ? 0 : inside - bytes), [=](void*) { munmap(mapping, inside + 2 * page); }};
}

/// Spoils the array's own elements, to see that nothing else in its span was written.
Array dense_with_gaps_checked(const Array& array) {
  if (array.is_dense()) return array;
  Array dense = array.dense();
  const std::vector<char> blank(byte_size(array.dtype(), array.shape()), rubbish);
  array.assign({array.dtype(), array.shape(), {}, blank.data()});
  const Array span = span_of(array);
  const std::string_view bytes(static_cast<const char*>(span.data()), byte_size(span.dtype(), span.shape()));
  CHECK(bytes.find_first_not_of(rubbish) == std::string_view::npos);
  return dense;
}

void multiply_in_library(const aj_product& product, std::span<const aj_buffer> buffers) {
  const auto address = [&](std::size_t at) {
    return static_cast<void*>(static_cast<char*>(buffers[at].memory) + buffers[at].offset);
  };
  const DType type = std::array{DType::f32, DType::f64, DType::f16, DType::bf16}.at(product.factor_type);
  const auto factor = [&](std::size_t at) {
    return [&, at](std::int64_t i) { return oracle::exact_value(oracle::load(address(at), type, i)); };
  };
  if (type == DType::f64) return multiply_plainly(product, factor(0), factor(1), static_cast<double*>(address(2)));
  multiply_plainly(product, factor(0), factor(1), static_cast<float*>(address(2)));
}

struct TestDevice final : compiler::Runner::Device {
  TestDevice(const compiler::KernelProgram& program, const compiler::KernelRoutine& its_routine, const Setting& where,
             const std::optional<backends::Image>& loaded)
      : lowered(program), routine(its_routine), setting(where), image(loaded) {}

  void launch(std::size_t position, std::span<const aj_buffer> buffers,
              std::span<const std::int64_t> scalars) override {
    const compiler::Launch& one = routine.launches[position];
    if (one.product) return multiply_in_library(one.product->sizes, buffers);
    std::vector<void*> addresses;
    for (const aj_buffer& buffer : buffers) addresses.push_back(buffer.memory);
    for (std::int64_t round = 0; round < one.rounds; ++round) {
      std::vector<std::int64_t> given(scalars.begin(), scalars.end());
      if (one.rounds > 1) given.push_back(round);
      if (image) {
        testing::launch(*image, one.kernel, addresses, one.groups, given);
      } else {
        simulate(lowered.kernels[one.kernel], setting.target.workgroups.value(), addresses, one.groups, given);
      }
    }
  }

  void read(aj_buffer from, void* to, std::uint64_t bytes) override { std::memcpy(to, from.memory, bytes); }

  const compiler::KernelProgram& lowered;
  const compiler::KernelRoutine& routine;
  const Setting& setting;
  const std::optional<backends::Image>& image;
};

}  // namespace

language::Program checked(const std::string& text) {
  return language::check(*language::parse({"p.aj", text}), {}).program;
}

Setting with_tiny_caches(const Machine& machine, int vector_bytes, int registers, int processors) {
  compiler::Target target = machine.target;
  target.vector_bytes = std::min(vector_bytes, target.vector_bytes);
  target.vector_registers = registers;
  target.processors = processors;
  target.l1_bytes = 2048;
  target.l2_bytes = 16384;
  target.l3_bytes = 3072;  // So that small results are streamed.
  target.work_for_launch = 10 * vector_bytes;
  target.work_before_return = 2000;
  target.modest_bytes = 4 * vector_bytes;
  return {fmt::format("{} with tiny caches and {}-byte vectors", machine.plugin.name(), target.vector_bytes), &machine,
          target};
}

Setting with_library(Setting setting) {
  setting.name += " and a library";
  setting.target.products = {
      .accept = [](const aj_product&) { return "a library"; }, .least_work = 1, .least_side = 2, .least_reuse = 0};
  return setting;
}

const Machine& quick_machine() {
  static const Machine quick = x86_runs() ? Machine("x86") : Machine("cc", {{"flags", "-O0"}});
  return quick;
}

const std::vector<Setting>& settings() {
  static const Machine cc("cc");
  static const std::vector<Setting> all = [] {
    std::vector<Setting> each = quick_settings();
    each.insert(each.end(),
                {{"cc", &cc, cc.target}, with_tiny_caches(cc, 64, 16, 16), with_tiny_caches(cc, 16, 32, 3)});
    if constexpr (HAS_GCCJIT != 0) {
      static const Machine gccjit("gccjit");
      each.push_back({"gccjit", &gccjit, gccjit.target});
    }
    return each;
  }();
  return all;
}

const std::vector<Setting>& quick_settings() {
  static const Machine tcc("tcc");
  const Machine& quick = quick_machine();
  static const std::vector<Setting> all{{quick.plugin.name(), &quick, quick.target},
                                        {"tcc", &tcc, tcc.target},
                                        with_tiny_caches(quick, 64, 16, 16),
                                        with_tiny_caches(quick, 16, 32, 3)};
  return all;
}

const std::vector<Setting>& gpu_settings() {
  const auto gpu = [](const char* name, int processors, compiler::WorkgroupLimits workgroups) {
    compiler::Target target{.fast_fma = true, .processors = processors, .workgroups = workgroups};
    if (processors < 128) {
      target.work_before_return = 4000;
      target.modest_bytes = 100;
    }
    return Setting{name, nullptr, target};
  };
  static const std::vector<Setting> all{
      gpu("a large GPU", 128,
          {.threads = 1024, .subgroup = 32, .registers = 255, .bytes = 48 << 10, .atomic_add = true}),
      gpu("a GPU of one processor", 1,
          {.threads = 16, .subgroup = 4, .registers = 255, .bytes = 4096, .atomic_add = true}),
      gpu("a GPU with no optional operation", 3, {.threads = 100, .bytes = 8192})};
  return all;
}

oracle::Arrays whole_inputs(const language::Program& program, unsigned seed) {
  std::mt19937 random(seed);
  oracle::Arrays inputs;
  for (const language::ArrayDecl& declared : program.arrays) {
    if (declared.role != language::Role::in && declared.role != language::Role::inout) continue;
    const Array array(declared.type, declared.shape);
    const std::int64_t lowest = is_unsigned_integer(declared.type) ? 0 : -3;
    for (std::int64_t i = 0; i < array.size() * (is_complex(declared.type) ? 2 : 1); ++i) {
      const oracle::Scalar number = oracle::integer(lowest + random() % (4 - lowest), DType::i64);
      oracle::store(array.writable_data(), i, oracle::cast(number, part_type(declared.type)));
    }
    inputs.emplace(declared.name, array);
  }
  return inputs;
}

oracle::Arrays execute(const language::Program& program, const Setting& setting, const oracle::Arrays& inputs,
                       const oracle::Integers& run_indices, bool guard_the_start) {
  const compiler::KernelProgram lowered = compiler::lower(program, setting.target);
  std::map<language::ArrayId, void*> addresses;
  oracle::Arrays results;
  std::vector<Array> alive;
  for (const language::ArrayId id : program.arrays.ids()) {
    const language::ArrayDecl& declared = program.arrays[id];
    if (declared.role == language::Role::tmp) continue;
    const language::Layout layout = compiler::layout_of(program, id);
    const auto element = static_cast<std::int64_t>(size_of(declared.type));
    const std::shared_ptr<void> memory = fenced_memory(layout.size * element, guard_the_start);
    void* const origin = static_cast<char*>(memory.get()) + layout.offset * element;
    const Array& array =
        alive.emplace_back(declared.type, declared.shape, declared.layout ? layout.strides : Strides{}, origin, memory);
    addresses[id] = memory.get();
    if (declared.role != language::Role::out) array.assign(inputs.at(declared.name));
    if (declared.role != language::Role::in) results.emplace(declared.name, array);
  }

  std::vector<std::int64_t> scalars;
  for (const language::Index& index : program.run_indices) scalars.push_back(run_indices.at(index.name));
  std::vector<std::uint64_t> status(program.checks.size());
  std::optional<backends::Image> image;
  std::optional<Error> failure;
  if (setting.machine != nullptr && !lowered.kernels.empty()) image = setting.machine->load(lowered.kernels);
  for (const compiler::KernelRoutine& routine : lowered.routines) {
    const std::shared_ptr<void> workspace = fenced_memory(lowered.workspace_bytes, guard_the_start);
    compiler::Runner runner;
    for (const compiler::Argument& argument : routine.buffers) {
      using Kind = compiler::Argument::Kind;
      void* base = argument.kind == Kind::workspace ? workspace.get() : status.data();
      if (argument.kind == Kind::array) base = addresses.at(argument.array);
      runner.buffers.push_back({static_cast<char*>(base) + argument.offset, 0});
    }
    TestDevice device{lowered, routine, setting, image};
    runner.run(routine, scalars, device);
    failure = compiler::first_failure(program, status);
    if (failure) break;
  }
  for (auto& [name, result] : results) result = dense_with_gaps_checked(result);
  if (failure) throw Error(*failure);
  return results;
}

void agrees_in(const std::vector<Setting>& settings, const std::string& text, double tolerance,
               const std::function<void(oracle::Arrays&)>& adjust) {
  const language::Program program = checked(text);
  oracle::Arrays inputs = whole_inputs(program, 1);
  if (adjust) adjust(inputs);
  const oracle::Arrays expected = oracle::interpret(program, inputs);
  for (const Setting& setting : settings) {
    INFO("on ", setting.name, "\n", text);
    CHECK(first_difference(execute(program, setting, inputs), expected, tolerance) == "");
  }
}

std::string first_difference(const oracle::Arrays& got, const oracle::Arrays& expected, double tolerance) {
  for (const auto& [name, whole] : expected) {
    const Array want = oracle::as_parts(whole);
    const Array have = oracle::as_parts(got.at(name));
    for (std::int64_t i = 0; i < want.size(); ++i) {
      const long double a = oracle::exact_value(oracle::load(have.data(), want.dtype(), i));
      const long double b = oracle::exact_value(oracle::load(want.data(), want.dtype(), i));
      const bool is_same = (a == b && std::signbit(a) == std::signbit(b)) || (std::isnan(a) && std::isnan(b));
      if (is_same || (std::isfinite(b) && std::abs(a - b) < tolerance * (1 + std::abs(b)))) continue;
      return fmt::format("element {} of {}: {} is {}, not {}", i, name, describe(want.dtype(), want.shape()), a, b);
    }
  }
  return "";
}

}  // namespace arrayjit::testing
