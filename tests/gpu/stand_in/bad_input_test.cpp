// What the command line says when the machine cannot do what was asked.

#include "sdk/boundary.hpp"
#include "sdk/vendor_library.hpp"
#include "vendors.hpp"

namespace arrayjit::stand_in {
namespace {

/// A command line with a program to run, whose default backend works: falling back to that would pass for success.
struct Doubling : cli::Shell {
  Doubling() { folder.write("p.aj", "size N = 3; out y: i32[N]\ny[i] = 2 * i"); }

  void run_fails(const std::string& backend, const std::string& reason, const std::string& more = "") const {
    fails("run p.aj --backend " + backend + " " + more, 1, reason);
  }
};

TEST_CASE("the command line lists the emulated devices, and runs a program on either") {
  for_each_vendor([](const Vendor& vendor) {
    const Doubling shell;
    CHECK(cli::has(shell.output_of("backends"), vendor.plugin == "cuda" ? "NVIDIA GPU 1" : "AMD GPU 1"));
    for (const char* device : {":0", ":1"}) {
      CHECK(shell.output_of("run p.aj --backend " + vendor.plugin + device) == "y: i32[3] = [0 2 4]\n");
    }
  });
}

TEST_CASE("with no library, no device, an old driver or a wrong ordinal, the command line gives the reason") {
  for_each_vendor([](const Vendor& vendor) {
    const Doubling shell;
    shell.folder.write("nowhere.yaml", "plugins: [{name: " + vendor.plugin + ", options: {directory: /nowhere}}]");
    shell.run_fails(vendor.plugin, "/nowhere/lib", "--config nowhere.yaml");
    shell.run_fails(vendor.plugin + ":2", "has no device 2");
    {
      const ScopedVariable devices("STAND_IN_DEVICES", "0");
      shell.run_fails(vendor.plugin, vendor.no_device);
      CHECK(cli::has(shell.output_of("backends"), vendor.no_device));
    }
    const ScopedVariable fault("STAND_IN_FAULT", "old_driver");
    shell.run_fails(vendor.plugin, vendor.old_driver);
  });
}

TEST_CASE("a machine with no GPU is told apart from one whose driver or options are wrong") {
  for_each_vendor([](const Vendor& vendor) {
    const Doubling shell;
    const auto is_absent = [&](const std::string& more) {
      const cli::Outcome outcome = shell.run("run p.aj --backend " + vendor.plugin + more);
      CHECK(outcome.status == 1);
      return cli::has(outcome.err, "not on this machine: ");
    };
    shell.folder.write("nowhere.yaml", "plugins: [{name: " + vendor.plugin + ", options: {directory: /nowhere}}]");
    CHECK_FALSE(is_absent(" --config nowhere.yaml"));
    shell.folder.write("blas.yaml", "plugins: [{name: " + vendor.plugin + ", options: {blas: /no/such.so}}]");
    CHECK_FALSE(is_absent(" --config blas.yaml"));
    {
      const ScopedVariable devices("STAND_IN_DEVICES", "0");
      CHECK(is_absent(""));
      CHECK(is_absent(" --config blas.yaml"));
    }
    const ScopedVariable fault("STAND_IN_FAULT", "old_driver");
    CHECK_FALSE(is_absent(""));
  });
}

TEST_CASE("a library that is not installed is told apart from one that is broken") {
  const Scratch folder;
  CHECK_THROWS_AS(sdk::require_installed("it", {"libabsent.so.1", folder / "libabsent.so.1"}), sdk::Absent);
  CHECK_NOTHROW(sdk::require_installed("it", {"libabsent.so.1", "libm.so.6"}));
  CHECK_NOTHROW(sdk::require_installed("it", {"libabsent.so.1", folder.write("libbroken.so.1", "")}));
}

TEST_CASE("an unknown architecture, asked for or found on the device, is named") {
  for_each_vendor([](const Vendor& vendor) {
    const Doubling shell;
    const std::string& unknown = vendor.unknown_architecture;
    shell.fails("compile p.aj --backend " + vendor.plugin + " --arch " + unknown, 1, "architecture '" + unknown + "'");
    const ScopedVariable architecture("STAND_IN_ARCHITECTURE", unknown);
    shell.run_fails(vendor.plugin, "architecture '" + unknown + "'");
  });
}

TEST_CASE("a full device or a launch fault fails the command under every scheduler, and writes no output") {
  for_each_vendor([](const Vendor& vendor) {
    const Doubling shell;
    for (const std::string scheduler : {"sync_", "multicore_", "pipes_", "native_"}) {
      {
        const ScopedVariable memory("STAND_IN_MEMORY", "8");
        shell.run_fails(scheduler + vendor.plugin, vendor.out_of_memory, "-o y.npy");
      }
      const ScopedVariable fault("STAND_IN_FAULT", "launch");
      shell.run_fails(scheduler + vendor.plugin, vendor.launch_failed, "-o y.npy");
    }
    CHECK(shell.files() == std::vector<std::string>{"p.aj"});
  });
}

}  // namespace
}  // namespace arrayjit::stand_in
