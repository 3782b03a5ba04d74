// Plugins as their users meet them: through plugins.d and the command line.

#include <doctest/doctest.h>
#include <fmt/core.h>

#include "backends/library.hpp"
#include "cli/shell.hpp"
#include "environment.hpp"

namespace arrayjit::cli {
namespace {

namespace fs = std::filesystem;

struct DropIns : Shell {
  DropIns() {
    folder.write("p.aj", "in gain: f32; out y\nx[i < 4] = gain * i\ny[i] = x[i] / sum[k](x[k]) * 3");
    create_directories(drop_ins);
  }

  /// Adds the plugin `name`, whose library is a copy of `library` if that is given.
  void drop_in(const std::string& name, const fs::path& library = {}, const std::string& options = "") const {
    if (!library.empty()) copy_file(library, drop_ins / (name + ".so"));
    folder.write(fmt::format("arrayjit/plugins.d/{}.yaml", name),
                 fmt::format("plugins:\n  - {{name: {0}, path: {0}.so, options: {{{1}}}}}", name, options));
  }

  void check_runs_on(const std::string& backend) const {
    CHECK(output_of("run p.aj gain=2 --backend " + backend) == "y: f32[4] = [  0 0.5   1 1.5]\n");
  }

  fs::path drop_ins = folder / "arrayjit/plugins.d";
  ScopedVariable config_home{"XDG_CONFIG_HOME", folder.path()};
};

/// The lines under a plugin's name in what `backends` prints.
std::string section_of(const std::string& listing, const std::string& name) {
  const std::size_t begin = listing.find("\n" + name + " (");
  REQUIRE_MESSAGE(begin != std::string::npos, listing);
  std::size_t end = begin;
  do end = listing.find('\n', end + 1);
  while (listing.compare(end, 2, "\n ") == 0);
  return listing.substr(begin, end - begin);
}

}  // namespace

TEST_CASE_FIXTURE(DropIns, "the example builds against the installed header alone, drops in and conforms") {
  const ScopedVariable work("WORK", folder.path());
  copy(fs::path(SOURCE_FOLDER "/examples/plugin"), drop_ins);
  REQUIRE(std::system("'" CMAKE_COMMAND "' --install '" BUILD_FOLDER
                      "' --component development --prefix \"$WORK/usr\"") == 0);
  REQUIRE(std::system("cd \"$WORK/arrayjit/plugins.d\" && cc -std=c99 -O2 -shared -fPIC -I \"$WORK/usr/include\" "
                      "interpreter.c -o interpreter.so -lm -Wall -Wextra -Wpedantic -Werror") == 0);

  CHECK(has(section_of(output_of("backends"), "interpreter"), "device 0: CPU, interpreted"));
  check_runs_on("interpreter");
  CHECK(has(output_of("check-plugin arrayjit/plugins.d/interpreter.so"), " passed, 0 failed, "));
  folder.write("wide.aj", "in x: f64; out y\ny = x / 3");
  fails("run wide.aj x=1 --backend interpreter", 1, "f64");
}

TEST_CASE_FIXTURE(DropIns, "programs run on a shorter table, a longer one, and only the required opcodes") {
  drop_in("altered", FAKES "/altered.so");
  for (const char* alteration : {"shorter", "longer", "none"}) {
    const ScopedVariable chosen("ALTERATION", alteration);
    check_runs_on("altered");
    CHECK(has(output_of("check-plugin arrayjit/plugins.d/altered.so"), " passed, 0 failed, "));
  }
}

TEST_CASE_FIXTURE(DropIns, "each broken plugin gets its own message, and leaves the others working") {
  drop_in("missing");
  drop_in("text", folder.write("text", std::string(100, 'x')));
  drop_in("truncated", FAKES "/altered.so");
  resize_file(drop_ins / "truncated.so", 5000);
  for (const std::string kind : {"no_entry_point", "newer_major", "no_launch"}) {
    drop_in(kind, FAKES "/fake_" + kind + ".so");
  }
  drop_in("failing", FAKES "/fake_sound.so", "fail: the driver is too old");
  folder.write("arrayjit/plugins.d/malformed.yaml", "plugins: [");
  drop_in("sound", FAKES "/altered.so");

  const std::string listing = output_of("backends");
  const std::pair<std::string, const char*> faults[] = {{"missing", "missing.so: No such file or directory"},
                                                        {"text", "it cannot be loaded as a shared library"},
                                                        {"truncated", "the file was cut short"},
                                                        {"no_entry_point", "it does not export arrayjit_plugin"},
                                                        {"newer_major", "it is for version 2.0 of the plugin ABI"},
                                                        {"no_launch", "lacks the required slot 'launch'"},
                                                        {"failing", "the driver is too old"},
                                                        {"malformed", "malformed.yaml:1: not valid YAML"}};
  for (const auto& [name, cause] : faults) {
    const std::string section = section_of(listing, name);
    CHECK_MESSAGE(has(section.substr(section.find("unavailable: ")), cause), section);
    CHECK(has(section, (drop_ins / (name + ".yaml")).string()));
    fails("run p.aj gain=2 --backend " + name, 1, cause);
  }
  const std::string missing = section_of(listing, "missing");
  CHECK(has(missing, (drop_ins / "missing.so").string()));
  CHECK(has(missing, (backends::install_prefix() / "lib/arrayjit/missing.so").string()));
  check_runs_on("sound");
  check_runs_on("tcc");
}

TEST_CASE_FIXTURE(DropIns, "a run loads no plugin but the one that it uses") {
  drop_in("unused", FAKES "/altered.so");
  const ScopedVariable loader_speaks("LD_DEBUG", "files");
  CHECK(has(run("backends").err, "unused.so"));
  CHECK(!has(run("run p.aj gain=2").err, "unused.so"));
}

TEST_CASE_FIXTURE(DropIns, "a user's library replaces an installed one of its name, but not one given by its path") {
  const auto is_users = [&] { return has(section_of(output_of("backends"), "tcc"), drop_ins.string()); };
  CHECK_FALSE(is_users());
  copy_file(backends::installed_library("tcc"), drop_ins / "libarrayjit_tcc.so");
  CHECK(is_users());
  check_runs_on("tcc");
  folder.write("earlier/tcc.yaml", "plugins: [{name: tcc, path: libarrayjit_tcc.so}]");
  const ScopedVariable earlier("ARRAYJIT_PLUGIN_PATH", folder / "earlier");
  CHECK_FALSE(is_users());
}

TEST_CASE_FIXTURE(DropIns, "a library that was found is not listed as missing from the other place") {
  folder.write("arrayjit/plugins.d/fussy.yaml",
               "plugins: [{name: fussy, path: libarrayjit_tcc.so, options: {no: such}}]");
  const std::string listing = section_of(output_of("backends"), "fussy");
  CHECK(has(listing, "unavailable"));
  CHECK(!has(listing, "not found at"));
}

TEST_CASE_FIXTURE(DropIns, "a broken driver is reported as the default passes it over, but an absent one is not") {
  before_exec = [] { unsetenv("ARRAYJIT_BACKEND"); };
  folder.write("arrayjit/config.yaml", "default: [gpu, tcc]");
  drop_in("gpu", FAKES "/fake_sound.so", "fail: the driver is too old");
  CHECK(run("run p.aj gain=2").err ==
        "arrayjit: warning: using 'tcc', which may be much slower: cannot start the backend 'gpu': the driver is too "
        "old (to silence this, name the backend, as with ARRAYJIT_BACKEND=tcc)\n");
  drop_in("gpu", {}, "fail: 'not on this machine: there is no driver'");
  const Outcome outcome = run("run p.aj gain=2");
  CHECK(outcome.status == 0);
  CHECK(outcome.err.empty());
}

TEST_CASE_FIXTURE(DropIns, "an entry for a plugin that does not exist is reported") {
  const auto complaint = [&](const std::string& entry) {
    folder.write("arrayjit/config.yaml", "plugins:\n  - " + entry);
    const Outcome outcome = run("run p.aj gain=2");
    CHECK(outcome.status == 0);
    return outcome.err;
  };
  CHECK(has(complaint("{name: ccc, options: {compiler: clang}}"), "config.yaml:2: no plugin named 'ccc' is installed"));
  CHECK(has(complaint("{name: ccc, enabled: false}"), "did you mean 'cc'?"));
  CHECK(complaint("{name: qqq, enabled: false}").empty());
}

TEST_CASE_FIXTURE(DropIns, "a drop-in that ends in .yml is reported") {
  folder.write("arrayjit/plugins.d/short.yml", "plugins: [{name: short}]");
  CHECK(has(run("backends").err, "short.yml: a drop-in's name must end in .yaml"));
}

TEST_CASE_FIXTURE(DropIns, "a plugins.d that cannot be read is reported, and the rest works") {
  remove(drop_ins);
  folder.write("arrayjit/plugins.d", "");
  CHECK(has(run("backends").err, "plugins.d: Not a directory"));
  check_runs_on("tcc");
}

}  // namespace arrayjit::cli
