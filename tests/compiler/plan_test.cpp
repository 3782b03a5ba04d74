#include <doctest/doctest.h>

#include "arrays.hpp"
#include "compiler/compile.hpp"
#include "compiler/execute.hpp"
#include "compiler/paths.hpp"

namespace arrayjit::testing {
namespace {

const compiler::Target desktop{.vector_bytes = 32, .fast_fma = true, .prefetch = true, .processors = 4};

struct Planned {
  explicit Planned(const std::string& text) : all(compiler::run_pipeline(checked(text), desktop)) {}

  const compiler::ScheduledRoutine& routine() const { return all.routines.front(); }
  std::size_t kernels() const { return routine().kernels.size(); }
  std::int64_t workspace() const { return routine().workspace.bytes; }

  const compiler::cpu::Schedule& last() const { return std::get<compiler::cpu::Schedule>(routine().schedules.back()); }

  std::uint64_t scratch() const {
    std::uint64_t most = 0;
    for (const compiler::EmittedKernel& kernel : routine().kernels) most = std::max(most, kernel.code.scratch_bytes);
    return most;
  }

  double work() const {
    double total = 0;
    for (const compiler::Group& group : routine().plan.groups) {
      for (const language::Statement& statement : group.statements) total += compiler::work_of(all.program, statement);
    }
    return total;
  }

  int count(aj_op op, int lanes) const {
    int found = 0;
    for (const compiler::EmittedKernel& kernel : routine().kernels) {
      for (const aj_instruction& one : kernel.code.instructions) found += one.op == op && one.lanes == lanes ? 1 : 0;
    }
    return found;
  }

  compiler::ScheduledProgram all;
};

TEST_CASE("short rows are loaded and stored in whole vectors") {
  const Planned normalize("in x: f32[4096, 3]; out y; y[n, d] = x[n, d] / sqrt(sum[k](x[n, k] ** 2))");
  CHECK(normalize.count(AJ_OP_SQRT, 8) == 1);
  CHECK(normalize.count(AJ_OP_STORE, 8) == 3);
  CHECK(normalize.count(AJ_OP_LOAD, 1) == 0);
}

TEST_CASE("loads that go lane by lane are not written out again for each column of short rows") {
  const Planned padded("in x: f32[4006, 3]; out y: f32[2003, 3]; y[i, d] = pad(x[i - 1, d], 0) * x[i, 0]");
  CHECK(padded.count(AJ_OP_LOAD, 1) < 8);
  const Planned far(R"(in x: f32[4, 1000, 40]; in z: f32[4, 1000]; out y: f32[1000, 4]
      y[i, d] = exp(z[d, i]) + x[d, i, 0] + x[d, i, 1] + x[d, i, 2] + x[d, i, 3] + x[d, i, 4] + x[d, i, 5])");
  CHECK(far.count(AJ_OP_LOAD, 1) <= 6 * 8);
}

TEST_CASE("results are prefetched only if they are far away") {
  const auto prefetches = [](const std::string& inputs) {
    const Planned planned(inputs + "; out y; y[i, j] = sum[k](a[i, k] * b[k, j])");
    const compiler::cpu::Accumulate tile = actions_in<compiler::cpu::Accumulate>(planned.last().steps).at(0);
    return tile.prefetches || !tile.streamed.empty();
  };
  CHECK(prefetches("in a: f32[2000, 12]; in b: f32[12, 2000]"));
  CHECK_FALSE(prefetches("in a: f32[100, 12]; in b: f32[12, 100]"));
  CHECK_FALSE(prefetches("in a: f32[2000, 2000]; in b: f32[2000, 24]"));
}

TEST_CASE("a scatter prefetches only if its target is far away") {
  const auto prefetches = [](const std::string& size) {
    const Planned planned("in at: i32[100000]; inout y: i32[" + size + "]; y[at[n]] += 1");
    return actions_in<compiler::cpu::Map>(planned.last().steps).back().prefetch_distance > 0;
  };
  CHECK(prefetches("10000000"));
  CHECK_FALSE(prefetches("1000"));
}

TEST_CASE("softmax is one kernel over rows, and stores nothing") {
  const Planned softmax(R"(in x: f32[4096, 1000]; out y
      m[n] = max[d](x[n, d]); e[n, d] = exp(x[n, d] - m[n]); y[n, d] = e[n, d] / sum[k](e[n, k]))");
  CHECK(softmax.kernels() == 1);
  CHECK(softmax.workspace() == 0);
  CHECK(softmax.scratch() <= desktop.l2_bytes);
}

TEST_CASE("a matrix product keeps at least ten vectors of sums in registers") {
  const Planned product("in a, b: f32[960, 960]; out c\nc[i, j] = sum[k](a[i, k] * b[k, j])");
  CHECK(product.count(AJ_OP_FMA, 8) >= 10);
  CHECK(product.count(AJ_OP_FMA, 1) == 0);
  CHECK(product.routine().kernels.front().groups >= desktop.processors);
}

TEST_CASE("a product with a name is not fused into the sums that read it") {
  const Planned planned("in a, b, c: f32[64]; out y, z\nt[i] = a[i] * b[i]\ny[i] = t[i] - c[i]\nz = sum[i](t[i])");
  CHECK(planned.count(AJ_OP_FMA, 8) == 0);
}

TEST_CASE("the distances of a nearest-neighbour search are never stored") {
  const Planned search(R"(in p: f32[10000, 784]; in q: f32[60000, 784]; out best
      d[i, j] = sum[k]((p[i, k] - q[j, k]) ** 2); best[i] = argmin[j](d[i, j]))");
  CHECK(search.workspace() < 1 << 20);
  CHECK(search.scratch() < 4 << 20);
}

TEST_CASE("distances that are reduced along both axes are computed twice rather than stored") {
  const Planned chamfer(R"(in p, q: f32[50000, 32]; out a, b
      d[i, j] = sum[k]((p[i, k] - q[j, k]) ** 2); a[i] = min[j](d[i, j]); b[j] = min[i](d[i, j]))");
  CHECK(chamfer.workspace() < 16 << 20);
  CHECK(chamfer.scratch() < 4 << 20);
}

TEST_CASE("a histogram of distances does not store them") {
  const Planned histogram(R"(in p: f32[50000, 32]; out count: i32[100]
      count[i32(sum[k]((p[i, k] - p[j, k]) ** 2))] += 1)");
  CHECK(histogram.workspace() < 1 << 20);
  CHECK(histogram.scratch() < 4 << 20);
}

TEST_CASE("distances are not stored for the sake of assigning to their diagonal") {
  const Planned search(R"(in p: f32[50000, 32]; out best
      d[i, j] = sum[k]((p[i, k] - p[j, k]) ** 2); d[i, i] = inf; best[i] = argmin[j](d[i, j]))");
  CHECK(search.workspace() < 1 << 20);
  CHECK(search.scratch() < 128 << 20);
}

TEST_CASE("attention needs memory linear in its length") {
  const auto memory = [](int length) {
    const Planned attention("size T = " + std::to_string(length) + R"(; in q, k, v: f32[T, 64]; out y
        s[i, j] = sum[d](q[i, d] * k[j, d]); m[i] = max[j](s[i, j]); e[i, j] = exp(s[i, j] - m[i])
        y[i, d] = sum[j](e[i, j] * v[j, d]) / sum[j](e[i, j]))");
    return attention.workspace() + attention.scratch();
  };
  // s and e, for a tile of at most 128 rows.
  for (const int length : {8'000, 80'000, 800'000}) CHECK(memory(length) <= 2 * 128 * sizeof(float) * length);
}

TEST_CASE("attention never stores its scores, however wide it is") {
  const compiler::Target gpu{.fast_fma = true, .processors = 128, .workgroups = {{.subgroup = 32}}};
  const std::string attention = R"(size N = 100000; in q, k: f32[H, N, D]; in v: f32[H, N, V]; out y
      s[h, i, j] = where(j <= i, sum[d](q[h, i, d] * k[h, j, d]) / sqrt(D), -inf); m[h, i] = max[j](s[h, i, j])
      e[h, i, j] = exp(s[h, i, j] - m[h, i]); p[h, i, j] = e[h, i, j] / sum[l](e[h, i, l])
      y[h, i, c] = sum[j](p[h, i, j] * v[h, j, c])
      )";
  // This reads the weights by columns, so that no tile of rows can keep them to itself.
  const std::string gradient = "in dy: f32[H, N, V]; out dv; dv[h, j, c] = sum[i](p[h, i, j] * dy[h, i, c])";
  for (const std::string sizes :
       {"size H = 1; size D = 1024; size V = 1024\n", "size H = 8; size D = 2048; size V = 2048\n",
        "size H = 1; size D = 512; size V = 6000\n", "size H = 1; size D = 6000; size V = 6000\n"}) {
    CAPTURE(sizes);
    CHECK(compiler::lower(checked(sizes + attention), gpu).workspace_bytes < 100 << 20);
    CHECK(compiler::lower(checked(sizes + attention + gradient), desktop).workspace_bytes < 100 << 20);
  }
}

TEST_CASE("a chain of oversized products is stored, since recomputing it would never end") {
  const Planned chain(R"(in x: f32[100000, 1024]; out y; s[i, j] = sum[d](x[i, d] * x[j, d])
      t[i, j] = sum[k](s[i, k] * s[k, j]); u[i, j] = sum[k](t[i, k] * t[k, j]); y[i] = max[j](u[i, j]))");
  CHECK(chain.workspace() >= 40'000'000'000);
  CHECK(chain.work() < 1e16);
}

TEST_CASE("a chain of oversized stencils is stored, and costs no more than one just under that size") {
  for (const std::string stencil :
       {"sum[r < 3, s < 3](pad(u[i + r - 1, j + s - 1], 0))",
        "tanh(u[(i + 1) % N, j] + u[(i + N - 1) % N, j] + u[i, (j + 1) % N] + u[i, (j + N - 1) % N])"}) {
    const auto work_of_element = [&](double size, int steps) {
      std::string text = "size N = " + std::to_string(static_cast<int>(size)) + "; in a: f32[N]; out total\n";
      text += "u[i, j] = exp(a[i] * a[j])\n";
      for (int step = 0; step < steps; ++step) text += "u[i < N, j < N] = " + stencil + "\n";
      return Planned(text + "total = sum[i, j](u[i, j])").work() / (size * size);
    };
    CAPTURE(stencil);
    CHECK(work_of_element(2001, 1) <= 2 * work_of_element(1990, 1));
    for (const int size : {2001, 20'000}) CHECK(work_of_element(size, 6) <= 1.1 * work_of_element(1990, 6));
  }
}

TEST_CASE("stencils that must be stored do not make a far larger intermediate be stored too") {
  std::string text = R"(in p: f32[100000, 8]; in a: f32[2100]; out x, y, total
      u[i, j] = exp(a[i] * a[j])
      d[i, j] = sum[k]((p[i, k] - p[j, k]) ** 2); x[i] = min[j](d[i, j]); y[j] = max[i](d[i, j]))";
  for (int step = 0; step < 8; ++step) text += "\nu[i < 2100, j < 2100] = sum[r < 3](pad(u[i + r - 1, j + r - 1], 0))";
  CHECK(Planned(text + "\ntotal = sum[i, j](u[i, j])").workspace() < 100 << 20);
}

TEST_CASE("the row sums on the diagonal of an oversized matrix are computed once") {
  const std::string laplacian = R"(in x: f32[N, 2]; in v: f32[N]; out u
      l[i, j] = -abs(x[i, 0] - x[j, 1]); l[i, i] = 0; l[i, i] = -sum[k](l[i, k]); u[j] = sum[i](l[i, j] * v[i]))";
  const Planned planned("size N = 50000\n" + laplacian);
  CHECK(planned.workspace() < 16 << 20);
  CHECK(planned.work() < 100.0 * 50'000 * 50'000);
  agrees_in({settings().front()}, "size N = 2001\n" + laplacian);
}

TEST_CASE("a subscript whose parts are shared at every level is planned in no time") {
  std::string text = "in x: i64[8]; in t: f32[16]; out y\nh[i] = x[i]\n";
  for (int step = 0; step < 44; ++step) text += "h[i] = h[i] + h[i] * -2\n";
  agrees_in(settings(), text + "y[i] = pad(t[h[i]], 0)");
}

/// `steps` statements, each of which gives t by `formula` from the one before.
std::string repeated(const std::string& formula, int steps) {
  std::string text = "in x: f32[64, 100]; in w: f32[100, 100]; out t\nt[i, j] = x[i, j]\n";
  for (int step = 0; step < steps; ++step) text += "t[i, j] = " + formula + "\n";
  return text;
}

std::size_t largest_kernel(const std::string& text) {
  std::size_t most = 0;
  for (const ir::Kernel& kernel : compiler::lower(checked(text), desktop).kernels)
    most = std::max(most, kernel.instructions.size());
  return most;
}

TEST_CASE("equal layers share a kernel") {
  const compiler::KernelProgram layers = compiler::lower(checked(repeated("sum[k](t[i, k] * w[k, j])", 40)), desktop);
  CHECK(layers.routines[0].launches.size() >= 10);
  CHECK(layers.kernels.size() <= 3);
}

TEST_CASE("a module that is large enough to be compiled in parts is right, and so are its shared kernels") {
  std::string text = "in x: i32[5, 37]\n";
  for (int output = 0; output < 120; ++output) {
    const std::string name = "y" + std::to_string(output);
    text += "out " + name + "\n" + name + "[i] = max[j](x[i, j] * " + std::to_string(output % 60) + ")\n";
  }
  const compiler::KernelProgram lowered = compiler::lower(checked(text), settings().front().target);
  std::size_t instructions = 0;
  for (const ir::Kernel& kernel : lowered.kernels) instructions += kernel.instructions.size();
  REQUIRE(lowered.kernels.size() == 60);
  REQUIRE(instructions >= 2000);
  agrees_in({settings().front()}, text);
}

TEST_CASE("kernels do not grow with the length of a program") {
  CHECK(largest_kernel(repeated("tanh(t[i, j])", 800)) <= 2 * largest_kernel(repeated("tanh(t[i, j])", 100)));

  const auto sum_of_sums = [](int count) {
    std::string text = "in x: f32[64, 100]; out y\n";
    std::string total = "y[i] = 0";
    for (int term = 0; term < count; ++term) {
      const std::string name = "t" + std::to_string(term);
      text += name + "[i] = sum[j](x[i, j] * " + std::to_string(term) + ")\n";
      total += " + " + name + "[i]";
    }
    return text + total;
  };
  CHECK(largest_kernel(sum_of_sums(80)) <= 2 * largest_kernel(sum_of_sums(20)));
}

TEST_CASE("a chain of four matrices costs three matrix products") {
  const Planned one("in a, b: f32[300, 300]; out y\ny[i, k] = sum[j](a[i, j] * b[j, k])");
  const Planned chain(
      "in a, b, c, d: f32[300, 300]; out y\ny[i, m] = sum[j, k, l](a[i, j] * b[j, k] * c[k, l] * d[l, m])");
  CHECK(chain.work() == doctest::Approx(3 * one.work()).epsilon(0.01));
}

TEST_CASE("a long chain with an index that many factors share is contracted link by link") {
  std::string indices = "s0";
  std::string product = "e[n, 0, s0]";
  for (int step = 1; step <= 10; ++step) {
    const std::string state = "s" + std::to_string(step);
    indices += ", " + state;
    product +=
        " * t[s" + std::to_string(step - 1) + ", " + state + "] * e[n, " + std::to_string(step) + ", " + state + "]";
  }
  const Planned chain("in t: f32[16, 16]; in e: f32[5000, 11, 16]; out y; y[n] = sum[" + indices + "](" + product +
                      ")");
  CHECK(chain.work() < 10 * (10 * 5000 * 16 * 16));
}

TEST_CASE("intermediates whose lifetimes do not meet share the workspace") {
  std::string text = "in t0: f32[1000, 1000]; out y\n";
  for (int i = 1; i <= 6; ++i) {
    text += "t" + std::to_string(i) + "[i, j] = sum[k](t" + std::to_string(i - 1) + "[i, k] * t" +
            std::to_string(i - 1) + "[k, j])\n";
  }
  CHECK(Planned(text + "y[i, j] = t6[i, j] + t6[j, i]").workspace() == 2 * 4'000'000);
}

TEST_CASE("a causal mask gives its reductions a limit, and a padded input is computed once for all windows") {
  const Planned causal(
      "in a, b: f32[500, 500]; out y; t[i, k] = where(k <= i, a[i, k], 0); y[i, j] = sum[k](t[i, k] * b[k, j])");
  const auto stops = actions_in<compiler::cpu::Pieces>(causal.last().steps);
  REQUIRE(stops.size() == 1);
  CHECK(causal.all.program.range(stops[0].stretch.end.value()) == language::Interval{1, 500});

  const Planned padded("in x: f32[500]; in w: f32[9]; out y: f32[500]; y[i] = sum[r](pad(x[i + r - 4], 0) * w[r])");
  CHECK(padded.all.program.arrays[padded.routine().plan.groups[0].statements[0].target].shape == Shape{508});
}

TEST_CASE("a long sum is folded in blocks and in subtotals, and explain says so") {
  const std::string text = "in x: f32[1000000000]; out y; y = sum[i](x[i])";
  CHECK(paths_of(Planned(text).all) == Paths{"blocks of terms", "several groups", "subtotals", "terms across lanes"});
  const std::string plan = compiler::explain_plan(checked(text), desktop);
  for (const char* words : {" blocks of terms", " tiles of ", "fold part of sum[i]", "registers hold"}) {
    CHECK(doctest::String(plan.c_str()) == doctest::Contains(words));
  }
}

TEST_CASE("a plan spells a merged element as the language does") {
  const std::string plan = compiler::explain_plan(checked("inout g: f32[8]; g[i] += merged(g[i])"), desktop);
  CHECK(doctest::String(plan.c_str()) == doctest::Contains("g[i] + merged(g[i])"));
}

TEST_CASE("a tile takes short rows whole") {
  const std::string text = "in x: f32[1000000, 5]; out y; y[n, d] = tanh(x[n, d])";
  const Planned planned(text);
  const compiler::cpu::Split& groups = planned.last().groups;
  CHECK(groups.sizes.at(groups.order.front()) < 1'000'000);
  CHECK(groups.sizes.at(groups.order.back()) == 5);
}

TEST_CASE("small work is one kernel of one group") {
  const Planned small("in x: f32[8, 8]; out y\nt = sum[i, j](x[i, j]); y[i, j] = x[j, i] / t");
  REQUIRE(small.kernels() == 1);
  CHECK(small.routine().kernels.front().groups == 1);
}

TEST_CASE("a formula of hundreds of gathers is not written out for each lane") {
  std::string terms = "0";
  for (int shift = 1; shift <= 200; ++shift) terms += " + x[(i + " + std::to_string(shift) + ") % 999]";
  for (const std::string& statement : {"y[i < 999] = " + terms, "y = sum[i < 999](" + terms + ")"}) {
    CHECK(Planned("in x: f32[999]; out y\n" + statement).count(AJ_OP_LOAD, 1) < 2 * 200);
  }
}

TEST_CASE("a subscript that is proved inside needs no check") {
  const auto can_fail = [](const std::string& subscript) {
    const std::string text = "in x: f32[64]; in ids: i32[32]; out y\ny[i < 32] = x[" + subscript + "]";
    return compiler::lower(checked(text), desktop).routines.front().can_fail;
  };
  CHECK_FALSE(can_fail("2 * i + 1"));
  CHECK_FALSE(can_fail("ids[i] % 64"));
  CHECK(can_fail("ids[i]"));
}

TEST_CASE("a routine reads only the arrays whose earlier contents matter") {
  const language::Program program = checked("in x: f32[4]; inout w, v: f32[4]\nw[i] = x[i]\nv[0] = w[1]");
  const compiler::KernelRoutine routine = compiler::lower(program, desktop).routines.front();
  const auto names = [&](const std::vector<language::ArrayId>& arrays) {
    std::string text;
    for (const language::ArrayId array : arrays) text += program.arrays[array].name;
    return text;
  };
  CHECK(names(routine.reads) == "xv");
  CHECK(names(routine.writes) == "wv");
}

TEST_CASE("a device without f64 refuses it by name") {
  CHECK_REFUSED(compiler::lower(checked("in x: f64[4]; out y\ny[i] = x[i] + 1"), {.f64 = false}), "y needs f64");
  CHECK_REFUSED(compiler::lower(checked("in x: f32[4]; out y: f32[4]; y[i64(f64(x[i]))] += 1"), {.f64 = false}),
                "y needs f64");
}

}  // namespace
}  // namespace arrayjit::testing
