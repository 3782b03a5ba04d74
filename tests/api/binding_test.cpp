#include <doctest/doctest.h>

#include <functional>
#include <iterator>
#include <optional>
#include <utility>

#include "api/fixtures.hpp"

namespace arrayjit::runtime {
namespace {

constexpr const char* accumulator = R"(
in rows: f32[S, 2]; in gain: f32 = 1; index step < S
inout total: f32[2]; out report: f32[2]
routine add {
  total[j] += gain * rows[step, j]
}
routine publish {
  report[j] = -total[j]
})";

struct Accumulator {
  explicit Accumulator(const std::string& backend)
      : binding(jit(accumulator, on(backend)).bind({{"rows", view(rows.data(), {2, 2})}, {"total", view_of(total)}})) {}

  Floats rows = {1, 2, 10, 20};
  Floats total = {0, 0};
  Binding binding;
};

TEST_CASE("each run of a routine has the scalars and indices that were set last") {
  for (const std::string backend : every_kind_of_backend) {
    CAPTURE(backend);
    Accumulator sums(backend);
    CHECK(sums.binding.routines() == std::vector<std::string>{"add", "publish"});
    sums.binding.run("add", {{"step", 0}});
    sums.binding.run("add", {{"step", 1}, {"gain", 10}});
    sums.binding.run("add");
    CHECK(elements_of<float>(sums.binding.results().at("report")) == Floats{0, 0});
    CHECK(sums.total == Floats{201, 402});
    sums.binding.run("publish");
    CHECK(elements_of<float>(sums.binding.results().at("report")) == Floats{-201, -402});
  }
}

TEST_CASE("a run copies a new batch, and leaves the bound array alone") {
  for (const std::string backend : every_kind_of_backend) {
    CAPTURE(backend);
    Accumulator sums(backend);
    sums.binding.run("add", {{"step", 0}, {"gain", 2}});
    sums.binding.run("publish");
    Floats batch(4);
    for (const float value : {100, 1000}) {
      batch[0] = value;
      sums.binding.run("add", {{"rows", view(batch.data(), {2, 2})}});
      batch[0] = -1;
    }
    sums.binding.run("add");
    CHECK(elements_of<float>(sums.binding.results().at("report")) == Floats{-2, -4});
    CHECK(sums.total == Floats{4202, 4});
    CHECK(sums.rows == Floats{1, 2, 10, 20});
  }
}

TEST_CASE("the native scheduler does not wait for a plugin's queue, and the sync one does") {
  for (const bool waits : {false, true}) {
    Accumulator sums(waits ? "sync_queued" : "native_queued");
    const Hold hold(controls_of("queued"));
    sums.binding.run("add", {{"step", 0}});
    CHECK(sums.total[0] == (waits ? 1 : 0));
    hold.release();
    sums.binding.wait();
    CHECK(sums.total[0] == 1);
  }
}

TEST_CASE("setting a scalar does not write to the array that it was bound to") {
  float gain = 2;
  Binding binding = jit("in gain: f32; out y\ny = gain", on("tcc")).bind({{"gain", view(&gain, {})}});
  binding.run("main", {{"gain", 3}});
  CHECK(elements_of<float>(binding.results().at("y")) == Floats{3});
  CHECK(gain == 2);
  gain = 4;  // Nor does that array matter from then on.
  binding.run("main");
  CHECK(elements_of<float>(binding.results().at("y")) == Floats{3});
}

TEST_CASE("a call or a new binding reads a read-only array as it is now, not as an earlier binding found it") {
  for (const std::string backend : every_kind_of_backend) {
    for (const std::int64_t stride : {1, 2}) {
      INFO(backend, " with a stride of ", stride);
      const Function function = jit("in x: f32[2]; out y\ny[i] = x[i]", on(backend));
      Floats base(3, 1);
      const Arguments arguments = {{"x", view(std::as_const(base).data(), {2}, {stride})}};
      Binding earlier = function.bind(arguments);
      earlier.wait();
      base[0] = 9;
      CHECK(elements_of<float>(function(arguments).at("y")) == Floats{9, 1});
      Binding later = function.bind(arguments);
      later.run("main");
      CHECK(elements_of<float>(later.results().at("y")) == Floats{9, 1});
    }
  }
}

TEST_CASE("results keep their values, and writing to one does not reach the binding") {
  for (const std::string backend : every_kind_of_backend) {
    CAPTURE(backend);
    Accumulator sums(backend);
    const auto step = [&] {
      sums.binding.run("add", {{"step", 0}});
      sums.binding.run("publish");
    };
    step();
    const Results first = sums.binding.results();
    const Array report = sums.binding.result("report");
    sums.binding.result("total").values<float>()[0] = 99;
    step();
    CHECK(elements_of<float>(sums.binding.result("total")) == Floats{2, 4});
    CHECK(elements_of<float>(first.at("total")) == Floats{1, 2});
    CHECK(elements_of<float>(first.at("report")) == Floats{-1, -2});
    CHECK(elements_of<float>(report) == Floats{-1, -2});
    CHECK_REFUSED(sums.binding.result("reprot"), "did you mean 'report'?");
    CHECK_REFUSED(sums.binding.result("rows"), "no out or inout 'rows'");
  }
}

TEST_CASE("only what is asked for, or has been written, is copied from a device") {
  Accumulator sums("sync_discrete");
  const auto copies_in = [&](const std::function<void()>& work) {
    const int before = controls_of("discrete").copies;
    work();
    return controls_of("discrete").copies - before;
  };
  sums.binding.run("add", {{"step", 0}});
  CHECK(copies_in([&] { sums.binding.result("report"); }) == 1);
  CHECK(copies_in([&] { sums.binding.wait(); }) == 1);
  sums.binding.run("publish");
  CHECK(copies_in([&] { sums.binding.wait(); }) == 0);
}

TEST_CASE("an inout has its update after a wait, and after its binding is dropped") {
  for (const std::string backend : every_kind_of_backend) {
    const Function bump = jit("inout w: f32[2]\nw[i] += 1", on(backend));
    for (const std::int64_t stride : {1, 2}) {
      INFO(backend, " with a stride of ", stride);
      Floats w(3);
      {
        Binding binding = bump.bind({{"w", view(w.data(), {2}, {stride})}});
        binding.run("main");
        binding.wait();
        CHECK(w[stride] == 1);
        binding.run("main");
      }
      CHECK(w[stride] == 2);
    }
  }
}

bool uses_host_memory(const std::string& backend) { return Backend(on(backend)).device().uses_host_memory(); }

TEST_CASE("a change to one element of a bound input is seen if kernels use it in place, and is otherwise refused") {
  constexpr std::int64_t count = 100'000;
  for (const std::string backend : every_kind_of_backend) {
    for (const std::string type : {"f32", "f64"}) {
      const Function pick = jit("in x: " + type + "[N]; out y: f32\ny = x[77777]", on(backend));
      for (const std::int64_t stride : {1, 2}) {
        INFO(backend, ", ", type, ", with a stride of ", stride);
        Floats x(count * stride, 1);
        Binding binding = pick.bind({{"x", view(std::as_const(x).data(), {count}, {stride})}});
        const auto after_setting = [&](float value) {
          binding.wait();
          x[77777 * stride] = value;
          binding.run("main");
          return elements_of<float>(binding.result("y"));
        };
        CHECK(after_setting(4) == Floats{4});  // No run has used the old value.
        if (uses_host_memory(backend) && type == "f32") {
          CHECK(after_setting(5) == Floats{5});
        } else {
          CHECK_REFUSED(after_setting(5), "'x' has changed since it was bound");
        }
      }
    }
  }
}

TEST_CASE("a late change to a copied input is refused at once by a run that reads it all, and soon by shorter ones") {
  const Function function = jit(R"(
in x: f64[N]; out y, z
routine total {
  y = sum[i](x[i])
}
routine pick {
  z = x[0]
})",
                                on("tcc"));
  for (const auto& [routine, most_runs] : {std::pair{"total", 1}, {"pick", 20}}) {
    Floats x(20 * 1024);
    Binding binding = function.bind({{"x", view_of(x)}});
    const auto repeat = [&, name = routine](int runs) {
      while (runs-- > 0) binding.run(name);
    };
    repeat(7);
    x[12345] = 1;
    const int runs = most_runs;
    CHECK_REFUSED(repeat(runs), "'x' has changed");
    CHECK_REFUSED(repeat(1), "'x' has changed");
  }
}

TEST_CASE("new values throughout a copied input are refused by the next run, however little that does") {
  for (const std::string backend : every_kind_of_backend) {
    CAPTURE(backend);
    Floats x(100'000);
    Binding binding = jit("in x: f64[N]; out y\ny = x[0]", on(backend)).bind({{"x", view_of(x)}});
    for (int round = 0; round < 7; ++round) binding.run("main");
    binding.wait();
    x.assign(x.size(), 1);
    CHECK_REFUSED(binding.run("main"), "'x' has changed");
  }
}

TEST_CASE("a change to any element of a strided input is refused, and one to a gap is not") {
  const Function corner = jit("in x: i32[40, 9, 7]; out y\ny = x[0, 0, 0]", on("tcc"));
  std::vector<std::int16_t> memory(40 * 10 * 16);
  for (std::size_t at = 0; at < memory.size(); at += 11) {
    Binding binding = corner.bind({{"x", view(&memory[12], {40, 9, 7}, {160, 16, -2})}});
    binding.run("main");
    ++memory[at];
    if (at % 160 < 9 * 16 && at % 16 <= 12 && at % 2 == 0) {
      CHECK_REFUSED(binding.run("main"), "'x' has changed");
    } else {
      CHECK_NOTHROW(binding.run("main"));
    }
  }
}

TEST_CASE("a change to a bound inout is seen after a wait") {
  for (const std::string backend : every_kind_of_backend) {
    for (const std::int64_t stride : {1, 2}) {
      INFO(backend, " with a stride of ", stride);
      Floats w(4000 * stride);
      Binding binding =
          jit("inout w: f32[N]\nw[2001] += 1", on(backend)).bind({{"w", view(w.data(), {4000}, {stride})}});
      for (int round = 0; round < 4; ++round) {
        binding.run("main");
        binding.wait();
        w[2001 * stride] += 10;
      }
      CHECK(elements_of<float>(binding.result("w"))[2001] == 44);
    }
  }
}

TEST_CASE("a change to an inout whose copy has updates is refused, and is not overwritten") {
  for (const std::string backend : every_kind_of_backend) {
    CAPTURE(backend);
    const std::int64_t count = uses_host_memory(backend) ? 1000 : 100'000;  // A CPU would use more of them in place.
    Floats w(2 * count);
    Binding binding = jit("inout w: f32[N]\nw[0] += 1", on(backend)).bind({{"w", view(w.data(), {count}, {2})}});
    for (int round = 0; round < 4; ++round) binding.run("main");
    w[count + 322] = 7;
    CHECK_REFUSED(binding.wait(), "'w' has changed");
    CHECK(w[count + 322] == 7);
    w[count + 322] = 0;
    binding.wait();
    CHECK(w[0] == 4);
  }
}

TEST_CASE("a binding that replaces another has the updates that that one writes back as it is dropped") {
  for (const std::string backend : every_kind_of_backend) {
    CAPTURE(backend);
    Floats w(8000);
    const Function bump = jit("inout w: f32[N]\nw[2001] += 1", on(backend));
    std::optional<Binding> binding;
    for (int round = 0; round < 3; ++round) {
      binding = bump.bind({{"w", view(w.data(), {4000}, {2})}});
      binding->run("main");
    }
    binding.reset();
    CHECK(w[4002] == 3);
  }
}

TEST_CASE("a binding's own update is no change to an input that overlaps it") {
  for (const std::string backend : every_kind_of_backend) {
    CAPTURE(backend);
    Floats w = {1, 2};
    Binding binding = jit("in x; inout w\nw[i] += x[i]", on(backend)).bind({{"x", view_of(w)}, {"w", view_of(w)}});
    for (const Floats& expected : {Floats{3, 6}, Floats{5, 10}}) {
      binding.run("main");
      binding.run("main");
      binding.wait();
      CHECK(w == expected);
    }
  }
}

TEST_CASE("a run with a wrong name or index is refused, and does nothing") {
  Accumulator sums("tcc");
  Binding& binding = sums.binding;
  CHECK_REFUSED(binding.run("ad"), "did you mean 'add'?");
  CHECK_REFUSED(binding.run("add"), "no value was given for the index 'step'");
  CHECK_REFUSED(binding.run("add", {{"step", 2}}), "'step' is 2");
  CHECK_REFUSED(binding.run("add", {{"stpe", 0}}), "did you mean 'step'?");
  for (const char* name : {"S", "rows", "total", "report"}) {
    CHECK_REFUSED(binding.run("add", {{name, 1}}), "fixed once bound");
  }
  CHECK(elements_of<float>(binding.results().at("total")) == Floats{0, 0});
}

TEST_CASE("a gather past the end names the array and leaves the stream usable") {
  for (const std::string backend : every_kind_of_backend) {
    CAPTURE(backend);
    Floats table = {5, 6};
    Binding binding =
        jit("in table: f32[V]; in id: i32 = 0; out y\ny = table[id]", on(backend)).bind({{"table", view_of(table)}});
    const auto gather = [&](int id) {
      binding.run("main", {{"id", id}});
      return elements_of<float>(binding.results().at("y"));
    };
    CHECK_REFUSED(gather(2), "table");
    CHECK(gather(1) == Floats{6});
    CHECK_REFUSED(gather(-7), "-7");
  }
}

TEST_CASE("values that were set behind a failed run hold for the runs after it") {
  constexpr const char* source = R"(
in table: f32[1]; in id: i32 = 7; in rate: f32 = 1; index step < 9; out y, z
routine look {
  y = table[id] + sum[i < 100000](sin(i))
}
routine use {
  z = 10 * rate + step
})";
  for (const std::string backend : every_kind_of_backend) {
    CAPTURE(backend);
    Floats table = {5};
    Binding binding = jit(source, on(backend)).bind({{"table", view_of(table)}});
    int failures = 0;
    const auto attempt = [&](const std::function<void()>& call) {
      try {
        call();
      } catch (const Error&) {
        ++failures;
      }
    };
    attempt([&] { binding.run("look"); });
    attempt([&] { binding.run("use", {{"rate", 4}, {"step", 2}}); });
    attempt([&] { binding.wait(); });
    CHECK(failures == 1);
    binding.run("use");
    CHECK(elements_of<float>(binding.results().at("z")) == Floats{42});
  }
}

TEST_CASE("a function or a binding that has been moved from still works") {
  std::vector<Function> functions = {jit("out y; y = 3", on("tcc"))};
  const std::vector<Function> other_functions(std::move_iterator(functions.begin()),
                                              std::move_iterator(functions.end()));
  std::vector<Binding> bindings = {functions[0].bind()};
  const std::vector<Binding> other_bindings(std::move_iterator(bindings.begin()), std::move_iterator(bindings.end()));
  bindings[0].run("main");
  CHECK(elements_of<std::int64_t>(bindings[0].results().at("y")) == std::vector<std::int64_t>{3});
}

}  // namespace
}  // namespace arrayjit::runtime
