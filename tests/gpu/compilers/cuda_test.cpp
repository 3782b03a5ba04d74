#include <doctest/doctest.h>

#include <cstdlib>

#include "arrays.hpp"
#include "gpu/compilers/real_compiler.hpp"
#include "gpu/undisturbed.hpp"

namespace arrayjit::testing {
namespace {

using cli::has;

TEST_SUITE("nvrtc") {
  TEST_CASE("NVRTC compiles every opcode to a cubin") {
    const backends::Plugin cuda = start_plugin("cuda");
    compile_every_opcode(cuda, "sm_80");
    compile_every_opcode(cuda, "sm_90");
  }

  TEST_CASE("NVRTC's PTX contracts, approximates and flushes nothing, whatever the user's flags") {
    for (const std::string flags : {"", "--use_fast_math -ftz=true --fmad=true --prec-div=false --prec-sqrt=false"}) {
      const std::array kernels = {multiply_then_add(DType::f32), division(DType::f32), square_root(DType::f32),
                                  multiply_then_add(DType::f64), division(DType::f64), square_root(DType::f64)};
      const std::string ptx = compiled(start_plugin("cuda", {{"flags", flags}}), "compute_90", kernels);
      INFO(ptx);
      // ptxas may fuse a multiply and an add unless they name their rounding.
      for (const std::string operation : {"mul", "add", "div", "sqrt"}) {
        CHECK(has(ptx, operation + ".rn.f32"));
        CHECK(has(ptx, operation + ".rn.f64"));
      }
      for (const char* inexact : {"fma.", "mad.", ".approx", ".full", ".ftz"}) CHECK_FALSE(has(ptx, inexact));
    }
  }

  TEST_CASE("NVRTC's PTX keeps the bits of a negated NaN, and the sign of a chosen zero") {
    const std::array kernels = {negation(DType::f32), negative_or_zero(DType::f32), negation(DType::f64),
                                negative_or_zero(DType::f64)};
    const std::string ptx = compiled(start_plugin("cuda"), "compute_90", kernels);
    INFO(ptx);
    for (const char* exact : {"xor.b32", "xor.b64", "selp.f32", "selp.f64"}) CHECK(has(ptx, exact));
    for (const char* inexact : {"neg.f", "min.f"}) CHECK_FALSE(has(ptx, inexact));
  }

  TEST_CASE("NVRTC lets buffers of two types overlap") {
    CHECK(has(compiled(start_plugin("cuda"), "compute_90", std::array{reload_after_another_type()}), "ld.global"));
  }

  TEST_CASE("NVRTC leaves the application its signals and its locale") {
    const backends::Plugin cuda = start_plugin("cuda");
    check_undisturbed_by(
        [&] { CHECK(compiled(cuda, "sm_90", std::array{division(DType::f64)}).starts_with("\177ELF")); });
  }

  TEST_CASE("a user's flags reach NVRTC, and its log reaches the error") {
    const backends::Plugin cuda = start_plugin("cuda", {{"flags", "--no-such-flag"}});
    const std::array kernels = {division(DType::f32)};
    CHECK_REFUSED(cuda.compile("sm_90", kernels), "nvrtcCompileProgram failed with NVRTC_ERROR_INVALID_OPTION (5)");
    CHECK_REFUSED(cuda.compile("sm_90", kernels), "--no-such-flag");
  }

  TEST_CASE("cuda's fingerprint follows the architecture and the flags, but not the context") {
    const auto fingerprint = [](const std::string& architecture, const PluginOptions& options) {
      return std::string(start_plugin("cuda", options).describe_target(architecture).fingerprint);
    };
    CHECK(fingerprint("sm_90", {}) == fingerprint("sm_90", {{"context", "own"}}));
    CHECK(fingerprint("sm_90", {}) != fingerprint("sm_80", {}));
    CHECK(fingerprint("sm_90", {}) != fingerprint("sm_90", {{"flags", "-lineinfo"}}));
  }

  TEST_CASE("cuda refuses an option that it cannot use, and names it") {
    CHECK_REFUSED(start_plugin("cuda", {{"directory", "/absent"}}), "cannot open NVRTC: /absent/libnvrtc.so");
    CHECK_REFUSED(start_plugin("cuda", {{"context", "mine"}}), "'context' is 'mine', but must be primary or own");
    CHECK_REFUSED(start_plugin("cuda", {{"context_flags", "spin"}}), "needs 'context: own'");
    CHECK_REFUSED(start_plugin("cuda", {{"context", "own"}, {"context_flags", "spn"}}), "'spn', which is none of");
    CHECK_REFUSED(start_plugin("cuda", {{"context", "own"}, {"context_flags", "spin yield"}}), "only one of");
    CHECK_REFUSED(start_plugin("cuda", {{"stack_size", "-1"}}), "'stack_size' is '-1', but must be a whole number");
  }

  TEST_CASE("with no NVIDIA device, a program compiles for a named architecture and shows ptxas's report") {
    const NoDeviceShell shell;
    shell.folder.write("debug.yaml", "log_level: debug\n");
    const cli::Outcome outcome = shell.run("compile p.aj --backend cuda --arch sm_90 --config debug.yaml");
    INFO(outcome.err);
    CHECK(outcome.status == 0);
    CHECK(has(outcome.err, "0 bytes spill stores"));
    shell.fails("run p.aj --backend cuda", 1, "no usable GPU: ");
  }

  TEST_CASE("an architecture that NVRTC does not know is refused with those that it does") {
    const NoDeviceShell shell;
    for (const std::string name : {"sm_35", "sm_999", "sm_", "gfx90a"}) {
      shell.fails("compile p.aj --backend cuda --arch " + name, 1, "unknown architecture '" + name + "'");
    }
    shell.fails("compile p.aj --backend cuda --arch sm_35", 1, "sm_80, sm_86");
  }

  TEST_CASE("an NVIDIA driver that cannot be opened is named") {
    NoDeviceShell shell;
    shell.folder.write("libcuda.so.1", "");  // It hides a real one.
    shell.before_exec = [&] {
      const char* rest = std::getenv("LD_LIBRARY_PATH");
      setenv("LD_LIBRARY_PATH", (shell.folder.path().string() + ":" + (rest == nullptr ? "" : rest)).c_str(), 1);
    };
    shell.fails("run p.aj --backend cuda", 1, "cannot open NVIDIA's driver: ");
  }
}

}  // namespace
}  // namespace arrayjit::testing
