#include <doctest/doctest.h>

#include <cstdlib>

#include "arrays.hpp"
#include "backends/library.hpp"
#include "environment.hpp"
#include "gpu/compilers/real_compiler.hpp"

namespace arrayjit::testing {
namespace {

using cli::has;

TEST_SUITE("hiprtc") {
  TEST_CASE("hiprtc compiles every opcode to a code object") { compile_every_opcode(start_plugin("hip"), "gfx90a"); }

  TEST_CASE("a warp has 64 threads on GCN and CDNA, and 32 on RDNA") {
    const backends::Plugin hip = start_plugin("hip");
    for (const char* name : {"gfx803", "gfx90a", "gfx90a:xnack-", "gfx942"})
      CHECK(hip.describe_target(name).subgroup == 64);
    for (const char* name : {"gfx1030", "gfx1201"}) CHECK(hip.describe_target(name).subgroup == 32);
  }

  TEST_CASE("a user's flags reach hiprtc, and its log reaches the error") {
    const std::array kernels = {division(DType::f32)};
    CHECK_REFUSED(start_plugin("hip", {{"flags", "-Df32=no_such_type+"}}).compile("gfx90a", kernels), "no_such_type");
  }

  TEST_CASE("a user's flags cannot change the width of a warp") {
    for (const char* flags : {"-O2 -mwavefrontsize64", "-mno-wavefrontsize64", "-Xclang +wavefrontsize64"}) {
      CHECK_REFUSED(start_plugin("hip", {{"flags", flags}}), "may not set the wavefront size");
    }
  }

  TEST_CASE("a kernel may have as many arrays as fit in its arguments, and no more") {
    std::array kernels = {division(DType::f32)};
    kernels[0].buffer_count = 512;
    CHECK(compiled(start_plugin("hip"), "gfx90a", kernels).starts_with("\177ELF"));
    ++kernels[0].buffer_count;
    CHECK_REFUSED(start_plugin("hip").compile("gfx90a", kernels), "uses 513 arrays");
  }

  TEST_CASE("with no AMD device, a program compiles for a named architecture") {
    const NoDeviceShell shell;
    shell.output_of("compile p.aj --backend hip --arch gfx90a");
    shell.fails("run p.aj --backend hip", 1, "no usable GPU: hipGetDeviceCount failed with hipErrorNoDevice");
  }

  TEST_CASE("an architecture that crashes hiprtc is an error") {
    const NoDeviceShell shell;
    const ScopedVariable unreported("ASAN_OPTIONS", "handle_segv=0");  // The crash is the vendor's.
    shell.fails("compile p.aj --backend hip --arch gfx99f", 1, "hiprtc does not know the architecture 'gfx99f'");
    const std::string errors = shell.run("compile p.aj --backend hip --arch gfx999").err;
    CHECK_MESSAGE(errors.find('\n') == errors.size() - 1, errors);
    shell.fails("compile p.aj --backend hip --arch sm_90", 1, "unknown architecture 'sm_90'");
    CHECK(shell.files() == std::vector<std::string>{"p.aj"});
  }

  TEST_CASE("hip does not start without hiprtc or its own program, and says which") {
    CHECK_REFUSED(start_plugin("hip", {{"directory", "/absent"}}), "cannot open hiprtc: /absent/lib");

    const NoDeviceShell shell;
    copy_file(backends::install_prefix() / "lib/arrayjit/libarrayjit_hip.so", shell.folder / "alone.so");
    shell.folder.write("alone.yaml", "plugins: [{name: hip, path: alone.so}]\n");
    shell.fails("compile p.aj --backend hip --arch gfx90a --config alone.yaml", 1, "arrayjit-hiprtc, which belongs");
  }
}

TEST_CASE("hiprtc and PoCL take turns in one process" * doctest::test_suite("hiprtc_beside_pocl")) {
  const backends::Plugin hip = start_plugin("hip");
  const Machine opencl("opencl");
  for (int turn = 0; turn < 2; ++turn) {
    ir::Kernel kernel = storing(turn + 7);
    kernel.workgroup = 1;
    std::array<std::int32_t, 1> stored{};
    opencl.run(opencl.load(kernel), 0, {conformance::bytes_of(stored)});
    CHECK(stored[0] == turn + 7);
    CHECK(compiled(hip, "gfx90a", {&kernel, 1}).starts_with("\177ELF"));
  }
}

TEST_SUITE("hiprtc_machine_code") {
  std::string assembly_of(const ir::Kernel& kernel) {
    const Scratch folder;
    const std::string flags = "-ffast-math -ffp-contract=fast -fgpu-flush-denormals-to-zero";
    folder.write("code", compiled(start_plugin("hip", {{"flags", flags}}), "gfx90a", {&kernel, 1}));
    const auto script = folder.script(
        "list", "cd \"$(dirname \"$0\")\" && '" OBJDUMP "' -D --mcpu=gfx90a -j .text -j .rodata code >text");
    REQUIRE(std::system(script.c_str()) == 0);
    return folder.read("text");
  }

  TEST_CASE("hiprtc lets buffers of two types overlap") {
    CHECK(has(assembly_of(reload_after_another_type()), "global_load_dword"));
  }

  TEST_CASE("hiprtc's code contracts, approximates and flushes nothing, whatever the user's flags") {
    const std::string sum = assembly_of(multiply_then_add(DType::f32));
    CHECK(has(sum, "v_mul_f32"));
    CHECK(has(sum, "v_add_f32"));
    CHECK(has(sum, "denorm_mode_32 3"));  // Subnormals are kept, in operands and in results.
    CHECK(has(assembly_of(division(DType::f32)), "v_div_fixup_f32"));
    // The instructions for roots are approximate, so an exact one has fused steps that correct them.
    CHECK(has(assembly_of(square_root(DType::f32)), "v_fma"));
  }
}

}  // namespace
}  // namespace arrayjit::testing
