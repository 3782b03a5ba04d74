#include <atomic>
#include <latch>

#include "api/streams/rig.hpp"

namespace arrayjit {
namespace {

/// How many of the calls `is_right(thread, round)` give false or throw. The threads start together.
int count_wrong(int threads, int rounds, const std::function<bool(int, int)>& is_right) {
  std::atomic<int> wrong = 0;
  std::latch start(threads);
  const auto work = [&](int thread) {
    start.arrive_and_wait();
    for (int round = 0; round < rounds; ++round) {
      try {
        wrong += !is_right(thread, round);
      } catch (const Error&) {
        ++wrong;
      }
    }
  };
  std::vector<std::thread> callers(threads);
  for (int thread = 0; thread < threads; ++thread) callers[thread] = std::thread(work, thread);
  for (std::thread& caller : callers) caller.join();
  return wrong;
}

/// It has a workspace and a run-time check, which no two calls may share.
constexpr const char* shifted = R"(
in x: i64[N]; in at: i32; out y
total = sum[i](x[i])
y[i] = x[i] + total + x[at]
)";

bool shifts(const Function& function, std::int64_t value, std::int64_t size, int at = 0) {
  Values x(size, value);
  return elements_of<std::int64_t>(function({{"x", view_of(x)}, {"at", at}}).at("y")) ==
         Values(size, value * (size + 2));
}

TEST_CASE("many threads may call one function, with the same shapes and with others") {
  on_every_backend([](const Rig& rig) {
    const Function function = jit(shifted, on(rig.name()));
    CHECK(count_wrong(8, 12, [&](int thread, int round) { return shifts(function, thread, 1 + thread * round % 3); }) ==
          0);
  });
}

TEST_CASE("many threads may call a function whose kernels use the pool, and whose tier may change meanwhile") {
  for (const std::string scheduler : schedulers) {
    CAPTURE(scheduler);
    Options options = on(scheduler + "_tiered");
    options.threads = 3;
    const Function function = jit(shifted, options);
    CHECK(count_wrong(4, 2, [&](int thread, int) { return shifts(function, thread, 300'000); }) == 0);
  }
}

TEST_CASE("a check that fails in one thread's call fails no other's") {
  on_every_backend([](const Rig& rig) {
    const Function function = jit(shifted, on(rig.name()));
    const auto even_threads_stray = [&](int thread, int) { return shifts(function, 5, 3, thread % 2 == 0 ? 3 : 2); };
    CHECK(count_wrong(6, 10, even_threads_stray) == 30);
  });
}

TEST_CASE("many threads may call einsum") {
  for (const std::string scheduler : schedulers) {
    CAPTURE(scheduler);
    const auto dot = [options = on(scheduler + "_tcc")](std::int64_t thread, int round) {
      Values x(1 + round % 4, thread);
      return elements_of<std::int64_t>(einsum("i,i", {view_of(x), view_of(x)}, {}, options))[0] ==
             thread * thread * std::ssize(x);
    };
    CHECK(count_wrong(8, 12, dot) == 0);
  }
}

}  // namespace
}  // namespace arrayjit
