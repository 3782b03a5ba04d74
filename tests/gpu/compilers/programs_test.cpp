#include <doctest/doctest.h>

#include <filesystem>
#include <sstream>

#include "gpu/compilers/real_compiler.hpp"

namespace arrayjit::testing {
namespace {

/// Compiles each of the benchmarks' programs, and those whose schedules change when they grow at a large size too.
/// No product is left to a BLAS.
void for_each_log(const std::string& plugin, const std::string& architecture,
                  const std::function<void(const std::string&)>& inspect) {
  const NoDeviceShell shell;
  shell.folder.write("debug.yaml", "log_level: debug\nplugins: [{name: " + plugin + ", options: {blas: none}}]\n");
  std::vector<std::string> programs{"matmul.aj M=4001 N=4001 K=4001", "min_plus.aj M=4096 N=4096 K=8192",
                                    "attention.aj T=8192"};
  for (const auto& file : std::filesystem::directory_iterator(BENCHMARK_PROGRAMS)) {
    std::filesystem::copy(file, shell.folder.path());
    programs.push_back(file.path().filename());
  }
  for (const std::string& program : programs) {
    const cli::Outcome outcome =
        shell.run("compile " + program + " --config debug.yaml --backend " + plugin + " --arch " + architecture);
    INFO(program, "\n", outcome.err);
    CHECK(outcome.status == 0);
    if (inspect) inspect(outcome.err);
  }
}

TEST_CASE("the benchmarks compile for sm_90 without spilling a register" * doctest::test_suite("nvrtc_benchmarks")) {
  for_each_log("cuda", "sm_90", [](const std::string& log) {
    int kernels = 0;
    std::istringstream lines(log);
    for (std::string line; std::getline(lines, line);) {
      if (!cli::has(line, "spill")) continue;
      ++kernels;
      CHECK(cli::has(line, " 0 bytes stack frame, 0 bytes spill stores, 0 bytes spill loads"));
    }
    CHECK(kernels > 0);
  });
}

TEST_CASE("the benchmarks compile for gfx90a" * doctest::test_suite("hiprtc_benchmarks")) {
  for_each_log("hip", "gfx90a", {});
}

}  // namespace
}  // namespace arrayjit::testing
