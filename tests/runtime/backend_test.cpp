#include "runtime/compiling/backend.hpp"

#include <doctest/doctest.h>

#include "arrays.hpp"
#include "scratch.hpp"

namespace arrayjit::runtime {
namespace {

std::string parts_of(std::string_view name) {
  backends::Config config;
  config.plugins = {{"cc"}, {"my_cc"}};
  const BackendName parts = parse_backend_name(name, config);
  return parts.scheduler + " " + parts.plugin + " " + std::to_string(parts.device);
}

TEST_CASE("a backend's name gives a scheduler, a plugin and a device") {
  CHECK(parts_of("cc") == "native cc 0");
  CHECK(parts_of("sync_cc:12") == "sync cc 12");
  CHECK(parts_of("my_cc") == "native my_cc 0");
  CHECK(parts_of("sync_my_cc:1") == "sync my_cc 1");
  for (const char* name : {"cc:", "cc:-1", "cc:1x", "cc:99999999999"}) {
    CHECK_REFUSED(parts_of(name), "not a device number");
  }
}

TEST_CASE("an unknown scheduler gets a list of the known ones") {
  CHECK_REFUSED(start_backend({.backend = "snyc_tcc"}),
                "no scheduler 'snyc'; the schedulers are sync, multicore, pipes, native");
}

TEST_CASE("a scheduler alone is no backend") { CHECK_REFUSED(start_backend({.backend = "pipes"}), "pipes_PLUGIN"); }

TEST_CASE("a named backend that cannot start is an error, not a fallback") {
  CHECK_REFUSED(start_backend({.backend = "nonesuch"}), "'nonesuch'");
  CHECK_REFUSED(start_backend({.backend = "tcc:7"}), "'tcc:7'");
}

TEST_CASE("the default is the first of the list that works") {
  const Scratch folder;
  const auto start_with = [&](const std::string& defaults) {
    const std::string plugins = "\nscheduler: sync\nplugins: [{name: absent, path: ./absent.so}]\n";
    return start_backend({.config = folder.write("config.yaml", "default: " + defaults + plugins)});
  };
  CHECK(start_with("[absent, tcc, cc]")->name() == "sync_tcc");
  CHECK_REFUSED(start_with("[absent, tcc:3]"), "absent.so");
  CHECK_REFUSED(start_with("[absent, tcc:3]"), "'tcc:3'");
}

TEST_CASE("a named list gives the first that works, and never a default") {
  CHECK(start_backend({.backend = "nonesuch,sync_tcc,cc"})->name() == "sync_tcc");
  CHECK(start_backend({.backend = "nonesuch:1 , pipes_tcc"})->name() == "pipes_tcc");
  CHECK_REFUSED(start_backend({.backend = "nonesuch,tcc:7"}), "'nonesuch'");
  CHECK_REFUSED(start_backend({.backend = "nonesuch,tcc:7"}), "'tcc:7'");
  CHECK_REFUSED(start_backend({.backend = ","}), "no plugin is named ''");
}

TEST_CASE("the options' thread count overrides the config's") {
  const Scratch folder;
  const std::string config = folder.write("config.yaml", "default: tcc\nthreads: 5\n");
  CHECK(start_backend({.config = config})->threads() == 5);
  CHECK(start_backend({.config = config, .threads = 3})->threads() == 3);
  CHECK_REFUSED(start_backend({.config = config, .threads = -1}), "not -1");
  CHECK_REFUSED(start_backend({.config = config, .threads = 1'000'000}), "not 1000000");
}

}  // namespace
}  // namespace arrayjit::runtime
