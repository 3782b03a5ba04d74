// Usage: test_exiting BACKEND HOW
// Ends the process, with status 7, while streams have work queued. HOW says from where, and what holds the streams
// then.

#include <unistd.h>

#include <atomic>
#include <chrono>
#include <cstdlib>
#include <optional>
#include <string>
#include <thread>
#include <vector>

#include "arrayjit/arrayjit.hpp"

namespace arrayjit {
namespace {

constexpr int status = 7;
constexpr unsigned seconds_that_mean_a_hang = 120;

/// Made before any backend, and so destroyed after the library has stopped its workers.
std::vector<Routine> outliving;

/// Also made before any backend. No host task may start once it is gone.
struct Witness {
  ~Witness() { is_gone = true; }
  static inline std::atomic<bool> is_gone = false;
} const witness;

/// Compiles for a new shape as late as can be, and tries to start a backend.
struct LateCaller {
  ~LateCaller() {
    if (!function) return;
    if ((*function)({{"N", 5}}).at("y").values<float>()[4] != 2) std::abort();
    try {
      jit("out y; y = 1");
    } catch (const Error& refusal) {
      if (std::string(refusal.what()).ends_with("the process is exiting")) return;
    }
    std::abort();
  }

  std::optional<Function> function;
} late_caller;

/// Two streams that take turns on one array, with kernels large enough to use the pool.
std::vector<Routine> link_routines(const std::string& name) {
  const Backend backend({.backend = name, .config = TEST_PLUGINS "/config.yaml", .threads = 2});
  const Module module = backend.compile("inout y: f32[50000]\ny[i] = exp(-y[i])");
  const Buffer y = backend.device().allocate(DType::f32, {50'000});
  const auto link = [&] {
    return module.link(Context(backend.device().make_stream()).with("y", y)).routines.at("main");
  };
  return {link(), link()};
}

void queue_work(const std::vector<Routine>& routines, bool has_worker) {
  for (int round = 0; round < (has_worker ? 200 : 10); ++round) {
    for (const Routine& routine : routines) {
      routine.run();
      if (!has_worker) continue;  // There a host task would empty the plugin's queue.
      routine.context().stream().host_task([] {
        if (Witness::is_gone) std::abort();
      });
    }
  }
}

[[noreturn]] void run_and_exit(const std::string& backend, const std::string& how) {
  if (how == "late") {
    late_caller.function = jit("out y: f32[N]; y[i] = sqrt(i) * exp(4 - i)", {.backend = backend});
    (*late_caller.function)({{"N", 4}});
    std::exit(status);
  }
  const bool has_worker = backend.starts_with("multicore") || backend.starts_with("pipes");
  std::vector<Routine> local = link_routines(backend);
  if (how == "static") outliving.swap(local);
  const std::vector<Routine>& routines = how == "static" ? outliving : local;
  if (how != "task") {
    queue_work(routines, has_worker);
    if (how == "thread") {
      std::this_thread::sleep_for(std::chrono::milliseconds(20));  // For a driver to begin compiling the first launch.
      std::thread(std::exit, status).join();
    }
    std::exit(status);
  }
  static std::atomic<bool> is_queued = false;
  is_queued = !has_worker;
  routines[0].run();
  routines[0].context().stream().host_task([] {
    is_queued.wait(false);
    std::exit(status);
  });
  queue_work(routines, has_worker);
  is_queued = true;
  is_queued.notify_all();
  while (true) pause();
}

}  // namespace
}  // namespace arrayjit

int main(int count, char** words) {
  if (count != 3) return 2;
  alarm(arrayjit::seconds_that_mean_a_hang);
  arrayjit::run_and_exit(words[1], words[2]);
}
