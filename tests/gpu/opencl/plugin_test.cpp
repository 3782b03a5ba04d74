// The loader must see PoCL alone, as it does under ctest. Its variables are read once, so tests that set them run the
// command.

#include <doctest/doctest.h>

#include <algorithm>
#include <array>

#include "arrayjit/io.hpp"
#include "arrays.hpp"
#include "cli/shell.hpp"
#include "environment.hpp"
#include "plugins/harness.hpp"

namespace arrayjit::testing {
namespace {

struct WithProgram : cli::Shell {
  WithProgram() { folder.write("p.aj", "size N = 3; out y\ny[i < N] = f32(i) + 40"); }
};

ir::Kernel storing_alone(std::int32_t number) {
  ir::Kernel kernel = storing(number);
  kernel.workgroup = 1;
  return kernel;
}

}  // namespace

TEST_CASE("opencl gives each instruction its meaning" * doctest::test_suite("instructions")) {
  check_conformance(Machine("opencl"));
}

TEST_CASE("products that PoCL's vectorizer gets wrong with AVX-512 are right") {
  const cli::Shell shell;
  shell.folder.write("product.aj", "in a, b; out c; c[i, j] = sum[k](a[i, k] * b[j, k])");
  const auto write_ones = [&](const std::string& name, const Shape& shape) {
    const Array ones(DType::f32, shape);
    std::ranges::fill(ones.values<float>(), 1);
    write_array(shell.folder / name, ones);
  };
  for (const auto& [rows, columns, depth] : {std::array{33, 19, 67}, {49, 40, 50}, {75, 64, 54}}) {
    write_ones("a.npy", {rows, depth});
    write_ones("b.npy", {columns, depth});
    shell.output_of("run product.aj a=a.npy b=b.npy -o c.npy --backend opencl");
    const std::vector<double> product = elements_of(read_array(shell.folder / "c.npy"));
    CHECK(std::ranges::count(product, depth) == rows * columns);
  }
}

TEST_CASE("opencl chooses devices by platform and type, and says why there is none") {
  CHECK(Machine("opencl", {{"platform", "Portable"}, {"type", "cpu"}}).plugin.device_count() == 1);
  CHECK_REFUSED(Machine("opencl", {{"type", "gpu"}}), "'Portable Computing Language' has none of the type gpu");
  CHECK_REFUSED(Machine("opencl", {{"type", "gpu"}}), "not on this machine: ");
  CHECK_REFUSED(Machine("opencl", {{"platform", "Acme"}}), "'Portable Computing Language' does not match 'Acme'");
  CHECK_REFUSED(Machine("opencl", {{"type", "fast"}}), "must be any, gpu, cpu or accelerator, not 'fast'");
  CHECK_REFUSED(Machine("opencl", {{"library", "/absent.so"}}), "cannot open the OpenCL loader: /absent.so");
  CHECK_REFUSED(Machine("opencl", {{"library", "libm.so.6"}}), "has no clBuildProgram");
  CHECK_REFUSED(Machine("opencl").plugin.target("sm_90"), "unknown architecture 'sm_90'");
}

TEST_CASE("opencl's errors name the call and its status, and carry the build log") {
  const Machine machine("opencl");
  const ir::Kernel without_threads = storing(1);
  CHECK_REFUSED(machine.load(without_threads), "clBuildProgram failed with CL_BUILD_PROGRAM_FAILURE (-11):\n");
  CHECK_REFUSED(machine.load(without_threads), "reqd_work_group_size");
  const backends::Memory memory = machine.device.allocate(8);
  CHECK_REFUSED(machine.device.zero(nullptr, {memory.get(), 4}, 8), "clEnqueueFillBuffer failed with CL_INVALID_VALUE");
}

TEST_CASE("opencl refuses a kernel with more arrays than the driver's limit on arguments allows") {
  ir::Kernel kernel = storing_alone(1);
  kernel.buffer_count = 10'000;
  CHECK_REFUSED(Machine("opencl").load(kernel), "a kernel uses 10000 arrays");
}

TEST_CASE("opencl's binaries come back from the cache") {
  const Scratch cache;
  const std::array kernels = {storing_alone(7)};
  const Machine first("opencl", {}, cache / "kernels");
  CHECK_FALSE(first.plugin.find_cached(first.architecture, kernels));
  first.load(kernels);

  const Machine second("opencl", {}, cache / "kernels");
  const std::optional<backends::Code> code = second.plugin.find_cached(second.architecture, kernels);
  REQUIRE(code);
  std::array<std::int32_t, 1> stored{};
  second.run(second.device.load(*code), 0, {conformance::bytes_of(stored)});
  CHECK(stored[0] == 7);
}

TEST_CASE_FIXTURE(WithProgram, "with no OpenCL driver, a run fails with the reason") {
  const ScopedVariable no_drivers("OCL_ICD_VENDORS", folder.path());
  fails("run p.aj --backend opencl", 1, "not on this machine: no OpenCL driver is installed");
}

TEST_CASE_FIXTURE(WithProgram, "opencl runs on the device that is named, and refuses one that is not there") {
  const ScopedVariable two_devices("POCL_DEVICES", "pthread pthread");
  CHECK(cli::has(output_of("run p.aj --backend opencl:1"), "42"));
  fails("run p.aj --backend opencl:2", 1, "has no device 2: it has 2");
}

TEST_CASE_FIXTURE(WithProgram, "a failure that only the kernel's own event reports fails the run") {
  folder.write("failing.yaml", "plugins: [{name: opencl, options: {library: '" FAILING_LOADER "'}}]");
  for (const std::string scheduler : {"native", "sync"}) {
    fails("run p.aj --config failing.yaml --backend " + scheduler + "_opencl", 1, "failed with CL_OUT_OF_RESOURCES");
  }
}

TEST_CASE_FIXTURE(WithProgram, "an array too large for an OpenCL device fails with the limit") {
  const ScopedVariable one_gibibyte("POCL_MEMORY_LIMIT", "1");
  fails("run p.aj N=300000000 --backend opencl", 1, "out of memory: the driver allows at most ");
}

}  // namespace arrayjit::testing
