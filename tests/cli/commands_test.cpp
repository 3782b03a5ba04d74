#include <doctest/doctest.h>

#include <nlohmann/json.hpp>

#include "cli/shell.hpp"

namespace arrayjit::cli {
namespace {

struct Doubling : Shell {
  Doubling() { folder.write("p.aj", "in x: f32[N]; out doubled\ndoubled[i] = 2 * x[i]"); }
};

TEST_CASE_FIXTURE(Doubling, "wrong usage gives status 2") {
  fails("", 2, "expected a command");
  fails("walk p.aj", 2, "walk");
  fails("run", 2, "PROGRAM");
  fails("run p.aj --fast", 2, "--fast");
  fails("run p.aj x.npy", 2, "expected NAME=VALUE");
  fails("run p.aj N=", 2, "expected NAME=VALUE");
  fails("run p.aj N=1 N=2", 2, "'N' is given more than once");
  fails("run p.aj -o", 2, "-o");
  fails("run p.aj -o doubled=", 2, "expected a file");
  for (const std::string count : {"0", "4097", "99999999999"}) {
    fails("run p.aj --threads " + count, 2, "--threads takes a whole number from 1 to 4096");
  }
  CHECK(run("explain p.aj N=1 --threads 4096").status == 0);
  fails("run p.aj --repeat 1.5", 2, "--repeat takes a whole number");
  fails("explain p.aj --stage machine", 2, "machine");
  fails("cache purge", 2, "purge");
  fails("backends --json=false", 2, "json");
}

TEST_CASE_FIXTURE(Shell, "help lists the commands, and each command's flags") {
  CHECK(has(output_of("--help"), "explain"));
  CHECK(has(output_of("run --help"), "--routine"));
}

TEST_CASE_FIXTURE(Shell, "the version is the project's") {
  CHECK(output_of("--version") == "arrayjit " ARRAYJIT_VERSION "\n");
}

TEST_CASE_FIXTURE(Shell, "bench needs only sizes, and reports in JSON") {
  folder.write("p.aj",
               "in x: f16[N]; in ids: i32[N]; in gain: f32; index k < N; out y\ny[i] = gain * x[ids[i]] + x[k]");
  const auto report = nlohmann::json::parse(output_of("bench p.aj N=100 --json --backend sync_tcc --threads 3"));
  CHECK(report.size() == 5);
  CHECK(report.at("backend") == "sync_tcc");
  CHECK(report.at("threads") == 3);
  CHECK(report.at("compile_ms") > 0);
  CHECK(report.at("median_ms") > 0);
  CHECK(report.at("runs") >= 3);
  fails("bench p.aj", 1, "N");
}

TEST_CASE_FIXTURE(Doubling, "explain shows each stage, and the plan unless told") {
  const std::string plan = output_of("explain p.aj N=1000");
  const std::string loops = output_of("explain p.aj N=1000 --stage loops");
  CHECK(has(plan, "doubled"));
  CHECK(output_of("explain p.aj N=1000 --stage plan") == plan);
  CHECK(has(loops, "1000"));
  CHECK(loops != plan);
  CHECK(has(output_of("explain p.aj N=1000 --stage source"), "void"));
}

TEST_CASE_FIXTURE(Doubling, "compile fills the cache, and cache clear empties it") {
  CHECK(has(output_of("cache"), ": 0 entries"));
  CHECK(output_of("compile p.aj N=8 --backend cc").empty());
  CHECK(has(output_of("cache"), ": 1 entry"));
  CHECK(has(output_of("cache clear"), ": removed 1 entry"));
  CHECK(has(output_of("cache"), ": 0 entries"));
}

TEST_CASE_FIXTURE(Doubling, "--arch compiles into the cache that a run uses, and an unknown one is refused") {
  CHECK(output_of("compile p.aj N=8 --backend cc --arch native").empty());
  CHECK(has(output_of("cache"), ": 1 entry"));
  output_of("bench p.aj N=8 --backend cc");
  CHECK(has(output_of("cache"), ": 1 entry"));
  fails("compile p.aj N=8 --backend cc --arch abacus", 1, "unknown architecture 'abacus'");
  fails("explain p.aj N=8 --arch abacus", 1, "no plugin compiles for 'abacus'");
  fails("run p.aj --arch=native", 2, "--arch");
}

TEST_CASE_FIXTURE(Shell, "backends lists every plugin, with the reason if it is unavailable") {
  folder.write("config.yaml", "plugins: [{name: absent, path: ./absent.so}]");
  std::map<std::string, nlohmann::json> plugins;
  for (const auto& plugin : nlohmann::json::parse(output_of("backends --json --config config.yaml"))) {
    plugins[plugin.at("name")] = plugin;
  }
  CHECK(plugins["tcc"].at("available") == true);
  CHECK(plugins["tcc"].at("devices").size() == 1);
  CHECK(has(plugins["tcc"].at("path"), "libarrayjit_tcc.so"));
  CHECK(plugins["absent"].at("available") == false);
  CHECK(has(plugins["absent"].at("reason"), "absent.so"));
  CHECK(has(output_of("backends --config config.yaml"), "unavailable: "));
}

}  // namespace
}  // namespace arrayjit::cli
