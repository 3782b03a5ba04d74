#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "api/streams/rig.hpp"
#include "arrayjit/internal.hpp"
#include "scratch.hpp"

namespace arrayjit {
namespace {

constexpr std::int64_t from_tcc = 1234567;
constexpr std::int64_t from_cc = 7654321;

constexpr const char* small_work = "out y\ny = 1234567";
constexpr const char* large_work = "out y\ny = 1234567 + min[i < 20000, j < 20000](i32(i) * i32(j))";

/// A backend whose cc waits to be let through, and changes a constant so that its code can be told from tcc's.
struct Tiers {
  Tiers() { REQUIRE(mkfifo((folder / "gate").c_str(), 0600) == 0); }

  Options options(const std::string& scheduler) const {
    return {.backend = scheduler + "_tiered", .config = config, .log_level = LogLevel::warning};
  }

  /// Waits for cc to be at the gate, and gives it an exit status, or zero to go on.
  void let_through(char status = '0') const {
    const int gate = open((folder / "gate").c_str(), O_WRONLY | O_CLOEXEC);
    CHECK(write(gate, std::array{status, '\n'}.data(), 2) == 2);
    close(gate);
  }

  Scratch folder;
  std::string compiler = folder.script("cc", R"(read -r status <"${0%/*}/gate"
[ "$status" = 0 ] || { echo 'out of order'; exit "$status"; }
for word; do case $word in *.c) sed -i s/1234567/7654321/g "$word";; esac; done
exec cc "$@")");
  std::string config = folder.write(
      "config.yaml", "cache: {directory: cache}\nplugins: [{name: cc, options: {compiler: '" + compiler + "'}}]");
};

std::int64_t result_of(const Function& function) { return elements_of<std::int64_t>(function().at("y"))[0]; }

TEST_CASE("tiered answers from tcc while cc compiles, switches, and next time starts from the cache") {
  for (const std::string scheduler : schedulers) {
    CAPTURE(scheduler);
    const Tiers tiers;
    const Function function = jit(small_work, tiers.options(scheduler));
    CHECK(function.backend() == scheduler + "_tiered");
    for (int round = 0; round < 3; ++round) CHECK(result_of(function) == from_tcc);
    tiers.let_through();
    wait_until([&] { return result_of(function) == from_cc; });
    CHECK(result_of(jit(small_work, tiers.options(scheduler))) == from_cc);
  }
}

TEST_CASE_FIXTURE(Tiers, "a routine that is already linked switches too, and keeps its arrays") {
  const Backend backend(options("multicore"));
  const Context context = Context(backend.device().make_stream()).with("runs", Array(DType::i64, {}));
  const Linked linked = backend.compile("inout runs: i64; out y\nruns += 1\ny = 1234567").link(context);
  std::int64_t runs = 0;
  const auto run = [&] {
    ++runs;
    linked.routines.at("main").run();
    return elements_of<std::int64_t>(linked.context.to_host("y"))[0];
  };
  CHECK(run() == from_tcc);
  let_through();
  wait_until([&] { return run() == from_cc; });
  CHECK(elements_of<std::int64_t>(context.to_host("runs")) == Values{runs});
}

TEST_CASE_FIXTURE(Tiers, "work that is large enough waits for cc") {
  const Function function = jit(large_work, options("sync"));
  function.compile();
  std::thread opener([&] { let_through(); });
  CHECK(result_of(function) == from_cc);
  opener.join();
}

TEST_CASE_FIXTURE(Tiers, "dropping a program waits for cc, so the cache is filled") {
  std::thread opener([&] { let_through(); });
  jit(small_work, options("sync")).compile();
  CHECK(internal::cache_status(options("sync")).entries == 1);
  opener.join();
}

TEST_CASE_FIXTURE(Tiers, "if cc fails, a warning says why and tcc carries on") {
  const std::string log = standard_error_of([&](const auto& so_far) {
    const Function function = jit(small_work, options("multicore"));
    CHECK(result_of(function) == from_tcc);
    let_through('3');
    wait_until([&] { return has(so_far(), "out of order"); });
    for (int round = 0; round < 100; ++round) CHECK(result_of(function) == from_tcc);
  });
  CHECK(log.starts_with("arrayjit: warning: staying with tcc: "));
  CHECK(log.ends_with("failed with status 3\nout of order\n"));
}

TEST_CASE("a plugin with memory of its own cannot be a tier") {
  const Scratch folder;
  const std::string config = folder.write(
      "config.yaml", "tiered: [tcc, far]\nplugins: [{name: far, path: '" TEST_PLUGINS "/libtest_plugin_discrete.so'}]");
  CHECK_REFUSED(Backend({.backend = "tiered", .config = config}), "'far' has memory of its own");
}

}  // namespace
}  // namespace arrayjit
