#include <doctest/doctest.h>

#include <cmath>

#include "arrays.hpp"
#include "compiler/execute.hpp"
#include "compiler/pipeline.hpp"
#include "compiler/simulator.hpp"

namespace arrayjit::testing {
namespace {

const Setting& large_gpu() { return gpu_settings()[0]; }
const Setting& small_gpu() { return gpu_settings()[1]; }

void agrees_on_gpus(const std::string& text, double tolerance = 0) { agrees_in(gpu_settings(), text, tolerance); }

compiler::KernelProgram for_large_gpu(const std::string& text) {
  return compiler::lower(checked(text), large_gpu().target);
}

/// The one step of the first kernel.
compiler::gpu::Step step_for_large_gpu(const std::string& text) {
  const compiler::ScheduledProgram scheduled = compiler::run_pipeline(checked(text), large_gpu().target);
  return std::get<compiler::gpu::Schedule>(scheduled.routines[0].schedules[0]).steps.at(0);
}

std::ptrdiff_t count_of(const ir::Kernel& kernel, aj_op op) {
  return std::count_if(kernel.instructions.begin(), kernel.instructions.end(),
                       [&](const aj_instruction& instruction) { return instruction.op == op; });
}

constexpr const char* softmax_statements =
    "; out y; m[n] = max[d](x[n, d]); e[n, d] = exp(x[n, d] - m[n]); y[n, d] = e[n, d] / sum[k](e[n, k])";

constexpr const char* attention_statements = R"(; out y
    s[h, i, j] = where(j <= i, sum[d](q[h, i, d] * k[h, j, d]) / 8, -inf)
    m[h, i] = max[j](s[h, i, j])
    e[h, i, j] = exp(s[h, i, j] - m[h, i])
    y[h, i, d] = sum[j](e[h, i, j] * v[h, j, d]) / sum[j](e[h, i, j]))";

TEST_CASE("on a GPU, a large matrix product does 64 multiplies for each 16 reads of workgroup memory") {
  const auto lowered = for_large_gpu("in a, b: f32[4096, 4096]; out c; c[i, j] = sum[k](a[i, k] * b[k, j])");
  REQUIRE(lowered.kernels.size() == 1);
  const ir::Kernel& kernel = lowered.kernels[0];
  const auto reads_shared = [&](const aj_instruction& one) {
    return one.op == AJ_OP_LOAD && kernel.instructions[one.operands[0]].op == AJ_OP_WORKGROUP_BUFFER;
  };
  CHECK(count_of(kernel, AJ_OP_FMA) == 64);
  CHECK(std::count_if(kernel.instructions.begin(), kernel.instructions.end(), reads_shared) == 16);
}

TEST_CASE("on a GPU, softmax is one kernel that stores nothing, unless its rows are too few or too long") {
  const auto fused = for_large_gpu(std::string("in x: f32[4096, 1000]") + softmax_statements);
  CHECK(fused.kernels.size() == 1);
  CHECK(fused.workspace_bytes == 0);
  CHECK(count_of(fused.kernels[0], AJ_OP_SUBGROUP_SHUFFLE) > 0);
  const auto split = for_large_gpu(std::string("in x: f32[2, 4000000]") + softmax_statements);
  CHECK(split.routines[0].launches.front().groups >= large_gpu().target.processors);
  CHECK(split.routines[0].launches.back().groups >= large_gpu().target.processors);
}

TEST_CASE("on a GPU, pairwise formulas and long attention take memory linear in their inputs") {
  const std::string nearest = "in p, q: f32[100000, 64]; out y; y[i] = argmin[j](sum[d]((p[i, d] - q[j, d]) ** 2))";
  CHECK(for_large_gpu(nearest).workspace_bytes < 100000 * 64);
  CHECK(step_for_large_gpu(nearest).folds.at(0).folds.at(0).staged.size() == 2);
  CHECK(for_large_gpu(std::string("in q, k, v: f32[4, 16384, 64]") + attention_statements).workspace_bytes <
        4 * 16384 * 64);
}

TEST_CASE("on a GPU, a transposed operand goes through workgroup memory") {
  CHECK(step_for_large_gpu("in x: f32[999, 999]; out y; y[i, j] = x[i, j] + x[j, i]").transposed.size() == 1);
  agrees_on_gpus("in x: f32[5, 3, 301]; in b: bool[5, 3, 301]; out y; y[n, p, c] = where(b[n, c, p], x[n, c, p], 2)");
}

TEST_CASE("fused rows are right on GPUs, whichever way they lie and however long they are") {
  for (const std::string shape : {"[37, 3]", "[70, 129]", "[3, 1500]", "[1, 7]"}) {
    agrees_on_gpus("in x: f32" + shape + softmax_statements, 1e-5);
    agrees_on_gpus("inout x: f32" + shape + "; m[d] = max[n](x[n, d]); x[n, d] = x[n, d] - m[d]");
  }
  agrees_on_gpus(
      "in x: i32[50, 40]; out y; tmp t: i32[50, 40]; t[n, d] = x[n, d] // 3 % 5\n"
      "t[n, d < 20] = t[n, 39 - d]; y[n, d] = t[n, x[n, d] % 40] + sum[k](t[n, k])");
}

TEST_CASE("a reduction inside an operand of a product is right on GPUs") {
  agrees_on_gpus(
      "in q, k, v: f32[2, 70, 12]; out y\n"
      "y[h, i, d] = sum[j](abs(sum[c](q[h, i, c] * k[h, j, c])) * v[h, j, d])");
}

TEST_CASE("colliding updates of every kind and width lose nothing on GPUs") {
  for (const std::string type : {"f32", "f64", "i32", "u64", "i8", "f16"}) {
    agrees_on_gpus("in at: u8[300]; in x: " + type + "[300, 5]; inout a, b, c, d: " + type + "[4, 5]\n" +
                   "a[at[n], k] += x[n, k]; b[at[n], k] -= x[n, k] * x[n, 0]; c[at[n], k] max= x[n, k]\n" +
                   "d[at[n], k] *= where(n < 9, min(x[n, k], 2), 1)");
  }
}

TEST_CASE("a group takes several tiles when a launch would be too large") {
  const std::string text = std::string("in x: f32[9000, 24]") + softmax_statements;
  CHECK(compiler::lower(checked(text), small_gpu().target).routines[0].launches[0].groups == 1024);
  agrees_in({small_gpu()}, text, 1e-5);
}

TEST_CASE("long sums keep their accuracy on GPUs, shared by threads or not") {
  const language::Program program = checked("size N = 40; out y; y[j < N] = sum[i < 100000](where(i != j, 0.1, 0))");
  for (const Setting& setting : {large_gpu(), small_gpu()}) {
    CAPTURE(setting.name);
    CHECK(std::abs(elements_of(execute(program, setting, {}).at("y"))[1] / 9999.9 - 1) < 1e-4);
  }
}

TEST_CASE("the simulator refuses a kernel that lacks a barrier") {
  const auto run = [](bool has_barrier) {
    ir::Kernel kernel = make_kernel([&](ir::Builder& b) {
      const ir::Value thread = b.pure(AJ_OP_THREAD, {DType::i64}, {});
      const ir::Value shared = b.workgroup_buffer(DType::i64, 2);
      b.store(shared, thread, thread);
      b.barrier();
      b.store(buffer(b, 0, DType::i64), thread, b.load(shared, 1 - thread, 1));
      if (has_barrier) b.barrier();
      b.store(shared, thread, thread);
    });
    kernel.workgroup = 2;
    std::vector<std::int64_t> results(2);
    simulate(kernel, {}, std::vector<void*>{results.data()}, 1, {});
    return results;
  };
  CHECK(run(true) == std::vector<std::int64_t>{1, 0});
  CHECK_THROWS_WITH(run(false), doctest::Contains("races"));
}

}  // namespace
}  // namespace arrayjit::testing
