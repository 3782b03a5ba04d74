// The cost of one tiny launch under each scheduler. Usage: launch_cost [PLUGIN]

#include <arrayjit/arrayjit.hpp>

#include <cstdio>

#include "time_each.hpp"

namespace {

namespace aj = arrayjit;

constexpr int streamed_launches = 300'000;
constexpr int awaited_launches = 5'000;

struct Cost {
  double streamed;  ///< Among many, with one wait at the end.
  double awaited;   ///< With a wait after each.
};

Cost measure(const std::string& backend_name) {
  const aj::Backend backend({.backend = backend_name});
  const aj::Stream stream = backend.device().make_stream();
  const aj::Context context = aj::Context(stream).with("count", aj::Array(aj::DType::i64, {4}));
  const aj::Module module = backend.compile("inout count: i64[4]; index step < 2\ncount[i] += step");
  const aj::Routine routine = module.link(context).routines.at("main");

  const auto all_then_wait = [&](int launches) {
    for (int i = 0; i < launches; ++i) routine.run({1});
    stream.await();
  };
  const auto wait_for_each = [&](int launches) {
    for (int i = 0; i < launches; ++i) all_then_wait(1);
  };
  const Cost cost{time_each(streamed_launches, all_then_wait), time_each(awaited_launches, wait_for_each)};
  if (context.to_host("count").values<std::int64_t>()[3] != rounds * (streamed_launches + awaited_launches)) {
    throw aj::Error(backend_name + " lost a launch");
  }
  return cost;
}

}  // namespace

int main(int argc, char** argv) {
  try {
    const std::string plugin = argc > 1 ? argv[1] : "x86";
    std::printf("%-10s %13s %13s %12s %13s\n", "scheduler", "streamed, us", "launches/s", "over sync", "awaited, us");
    double under_sync = 0;
    for (const std::string scheduler : {"sync", "native", "multicore", "pipes"}) {
      const Cost cost = measure(scheduler + "_" + plugin);
      if (scheduler == "sync") under_sync = cost.streamed;
      std::printf("%-10s %13.3f %13.0f %11.1fx %13.3f\n", scheduler.c_str(), cost.streamed, 1e6 / cost.streamed,
                  cost.streamed / under_sync, cost.awaited);
    }
    return 0;
  } catch (const std::exception& error) {
    (void)std::fprintf(stderr, "%s\n", error.what());
    return 1;
  }
}
