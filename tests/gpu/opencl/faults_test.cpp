// Faulty kernels that run without an error of their own. They are for Oclgrind to find, and are skipped elsewhere.

#include <doctest/doctest.h>

#include <array>

#include "plugins/harness.hpp"

namespace arrayjit::testing {
namespace {

constexpr int threads = 8;

/// Runs one group, in which each thread may store one number.
void run_group(const std::function<void(ir::Builder&, ir::Value out, ir::Value thread)>& body) {
  ir::Kernel kernel =
      make_kernel([&](ir::Builder& b) { body(b, buffer(b, 0, DType::i32), b.pure(AJ_OP_THREAD, {DType::i64}, {})); });
  kernel.workgroup = threads;
  const Machine machine("opencl");
  const backends::Memory out = machine.device.allocate(threads * sizeof(std::int32_t));
  CHECK_NOTHROW(machine.load(kernel).launch(nullptr, 0, std::array{aj_buffer{out.get(), 0}}, {}, 1));
}

}  // namespace

TEST_CASE("planted race: a barrier is missing" * doctest::skip()) {
  run_group([](ir::Builder& b, ir::Value out, ir::Value thread) {
    const ir::Value shared = b.workgroup_buffer(DType::i32, threads);
    b.store(shared, thread, convert(thread, DType::i32));
    b.store(out, thread, b.load(shared, threads - 1 - thread, 1));
  });
}

TEST_CASE("planted overrun: the last thread stores past the end" * doctest::skip()) {
  run_group(
      [](ir::Builder& b, ir::Value out, ir::Value thread) { b.store(out, thread + 1, convert(thread, DType::i32)); });
}

}  // namespace arrayjit::testing
