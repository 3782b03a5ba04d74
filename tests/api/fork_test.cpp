#include <doctest/doctest.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <functional>
#include <latch>
#include <optional>
#include <thread>

#include "api/fixtures.hpp"

namespace arrayjit {
namespace {

/// Whether `test` gives true in the child of a fork. One that hangs is ended.
bool holds_in_child(const std::function<bool()>& test) {
  const pid_t child = fork();
  if (child == 0) {
    alarm(60);
    try {
      _exit(test() ? 0 : 1);
    } catch (...) {
      _exit(2);
    }
  }
  int status = -1;
  waitpid(child, &status, 0);
  return status == 0;
}

bool is_refused_with(const std::string& words, const std::function<void()>& call) {
  try {
    call();
  } catch (const Error& error) {
    return std::string_view(error.what()).find(words) != std::string_view::npos;
  }
  return false;
}

constexpr const char* sum_of_doubles = "in x: f32[N]; out y\ny = sum[i](2 * x[i])";

bool sums_ones(const Function& function, const Options& options, std::size_t count) {
  Floats ones(count, 1);
  return elements_of<float>(function({{"x", view_of(ones)}}).at("y"))[0] == 2.0F * count &&
         elements_of<float>(einsum("i->", {view_of(ones)}, {}, options))[0] == 1.0F * count;
}

TEST_CASE("the child of a fork computes, whatever other threads were calling or compiling") {
  for (const std::string backend : {"sync_tcc", "native_tcc", "multicore_tcc", "pipes_tcc"}) {
    INFO(backend);
    const Options options = on(backend);
    const Function function = jit(sum_of_doubles, options);
    std::atomic<int> wrong = 0;
    std::jthread warm([&](const std::stop_token& stop) {
      while (!stop.stop_requested()) wrong += !sums_ones(function, options, 3);
    });
    std::jthread cold([&](const std::stop_token& stop) {
      while (!stop.stop_requested()) wrong += !sums_ones(jit(sum_of_doubles, options), options, 5);
    });
    for (int i = 0; i < 10; ++i) {
      CHECK(holds_in_child([&] { return sums_ones(function, options, 3) && sums_ones(function, options, 1000 + i); }));
    }
    CHECK(wrong == 0);
  }
}

/// A stream, and a routine that adds one to `n` there.
struct Tally {
  Tally(const Device& device, const Module& module)
      : context(Context(device.make_stream()).with("n", device.allocate(DType::i64, {}))),
        routine(module.link(context).routines.at("main")) {}

  std::int64_t value() const { return elements_of<std::int64_t>(context.to_host("n"))[0]; }
  bool counts() const {
    const std::int64_t before = value();
    routine.run();
    return value() == before + 1;
  }

  Context context;
  Routine routine;
};

constexpr const char* count_one = "inout n: i64\nn += 1";

TEST_CASE("the child of a fork has the runtime's classes, whatever other threads were doing with them") {
  for (const std::string scheduler : {"sync", "native", "multicore", "pipes"}) {
    INFO(scheduler);
    Options options = on(scheduler + "_tcc");
    options.trace = Trace();
    const Backend backend(options);
    const Module module = backend.compile(count_one);
    std::optional<Tally> shared(std::in_place, backend.device(), module);
    const auto counts_afresh = [&] { return Tally(backend.device(), backend.compile(count_one)).counts(); };
    std::atomic<int> wrong = 0;
    std::jthread running([&](const std::stop_token& stop) {
      while (!stop.stop_requested()) wrong += !shared->counts();
    });
    std::jthread compiling([&](const std::stop_token& stop) {
      while (!stop.stop_requested()) wrong += !counts_afresh();
    });
    const bool has_worker = scheduler == "multicore" || scheduler == "pipes";
    for (int i = 0; i < 10; ++i) {
      REQUIRE(holds_in_child([&] {
        const bool as_promised =
            has_worker ? is_refused_with("before a fork", [&] { shared->routine.run(); }) : shared->counts();
        shared.reset();
        return as_promised && counts_afresh() && Tally(backend.device(), module).counts();
      }));
    }
    CHECK(wrong == 0);
  }
}

TEST_CASE("the child of a fork is refused every way of waiting for work that stayed with its parent") {
  const Backend backend(on("native_queued"));
  const Tally tally(backend.device(), backend.compile(count_one));
  const Stream stream = tally.context.stream();
  Hold hold(controls_of("queued"));
  tally.routine.run();
  const Event event = stream.all_work();
  const std::jthread waiter([&] { stream.await(); });  // No fork waits for this one.
  CHECK(holds_in_child([&] {
    return is_refused_with("before a fork", [&] { stream.await(); }) &&
           is_refused_with("before a fork", [&] { stream.is_idle(); }) &&
           is_refused_with("before a fork", [&] { stream.clear_error(); }) &&
           is_refused_with("before a fork", [&] { event.sync(); }) &&
           is_refused_with("before a fork", [&] { event.is_done(); }) &&
           is_refused_with("only in the parent", [&] { backend.device().allocate(DType::i8, {1}); });
  }));
  hold.release();
  CHECK(tally.value() == 1);
}

TEST_CASE("the child of a fork is refused its parent's driver, and still has the CPU") {
  for (const std::string backend : {"sync_discrete", "native_discrete", "native_queued", "native_blocking"}) {
    const Function function = jit(sum_of_doubles, on(backend));
    REQUIRE(sums_ones(function, on(backend), 3));
    CHECK(holds_in_child([&] {
      return is_refused_with("forked", [&] { sums_ones(function, on(backend), 3); }) &&
             is_refused_with("forked", [&] { jit(sum_of_doubles, on(backend)); }) &&
             sums_ones(jit(sum_of_doubles, on("tcc")), on("tcc"), 3);
    }));
    CHECK(sums_ones(function, on(backend), 3));
  }
}

TEST_CASE("the child of a fork computes while a call of its parent's is still waiting") {
  const Function function = jit(sum_of_doubles, on("native_queued"));
  Floats ones(3, 1);
  Binding binding = function.bind({{"x", view_of(ones)}});
  Hold hold(controls_of("queued"));
  binding.run("main");
  std::jthread waiter([&] { binding.wait(); });
  for (int i = 0; i < 10; ++i) {
    CHECK(holds_in_child([] { return sums_ones(jit(sum_of_doubles, on("tcc")), on("tcc"), 3); }));
  }
  hold.release();
  waiter.join();
  CHECK(elements_of<float>(binding.results().at("y")) == Floats{6});
}

TEST_CASE("a fork in the middle of a long command costs its child only that stream") {
  const Backend backend(on("sync_tcc"));
  const Module module = backend.compile(count_one);
  const Tally busy(backend.device(), module);
  const Tally idle(backend.device(), module);
  std::latch begun(1);
  std::latch forked(1);
  std::jthread caller([&] {
    busy.context.stream().host_task([&] {
      begun.count_down();
      forked.wait();
    });
  });
  begun.wait();
  CHECK(holds_in_child([&] {
    return is_refused_with("in the middle of a long command", [&] { busy.routine.run(); }) &&
           is_refused_with("in the middle of a long command", [&] { busy.context.stream().await(); }) &&
           idle.counts() && Tally(backend.device(), module).counts();
  }));
  forked.count_down();
  caller.join();
  CHECK(busy.counts());
}

TEST_CASE("the child of a fork may write an array that a worker of its parent has yet to read") {
  const Backend backend(on("multicore_tcc"));
  Floats x(3, 1);
  const Context context = Context(backend.device().make_stream()).with("x", view_of(x));
  const Routine sum = backend.compile(sum_of_doubles, {.arguments = {{"N", 3}}}).link(context).routines.at("main");
  std::latch forked(1);
  context.stream().host_task([&] { forked.wait(); });
  sum.run();
  CHECK(holds_in_child([&] {
    jit("inout x; x[i] += 1", on("multicore_tcc"))({{"x", view_of(x)}});
    return x == Floats(3, 2);
  }));
  forked.count_down();
  CHECK(elements_of<float>(sum.context().to_host("y")) == Floats{6});
}

}  // namespace
}  // namespace arrayjit
