#include "gpu/compilers/real_compiler.hpp"

#include <array>
#include <cstdlib>

#include "conformance/checks.hpp"

namespace arrayjit::testing {
namespace {

using Inputs = std::array<ir::Value, 3>;

ir::Kernel computing(DType type, ir::Value (*formula)(const Inputs&)) {
  ir::Kernel kernel = make_kernel([&](ir::Builder& b) {
    const auto input = [&](int at) { return b.load(buffer(b, 0, type), b.index(at), 1); };
    b.store(buffer(b, 1, type), b.index(0), formula({input(0), input(1), input(2)}));
  });
  kernel.workgroup = 1;
  return kernel;
}

}  // namespace

backends::Plugin start_plugin(const std::string& name, const PluginOptions& options) {
  return {config_with(name, options), name, in_two_ranges};
}

std::string compiled(const backends::Plugin& plugin, const std::string& architecture,
                     std::span<const ir::Kernel> kernels) {
  aj_bytes bytes{};
  backends::check(plugin.instance().table->export_code(plugin.compile(architecture, kernels).handle.get(), &bytes));
  std::string code(static_cast<const char*>(bytes.data), bytes.length);
  bytes.release(bytes.owner);
  return code;
}

void compile_every_opcode(const backends::Plugin& plugin, const std::string& architecture) {
  INFO("for ", architecture);
  const std::vector<ir::Kernel> kernels = conformance::instruction_kernels(plugin.target(architecture), 1);
  REQUIRE(!kernels.empty());
  const std::string code = compiled(plugin, architecture, kernels);
  CHECK(code.starts_with("\177ELF"));
  for (std::size_t at = 0; at < kernels.size(); ++at) CHECK(cli::has(code, "kernel_" + std::to_string(at) + '\0'));
}

ir::Kernel multiply_then_add(DType type) {
  return computing(type, [](const Inputs& x) { return x[0] * x[1] + x[2]; });
}

ir::Kernel division(DType type) {
  return computing(type, [](const Inputs& x) { return x[0] / x[1]; });
}

ir::Kernel square_root(DType type) {
  return computing(type, [](const Inputs& x) { return ir::call(AJ_OP_SQRT, x[0]); });
}

ir::Kernel negation(DType type) {
  return computing(type, [](const Inputs& x) { return -x[0]; });
}

ir::Kernel negative_or_zero(DType type) {
  return computing(type, [](const Inputs& x) {
    const ir::Value zero = x[0].builder().real(x[0].type(), 0);
    return select(x[0] < zero, x[0], zero);
  });
}

ir::Kernel reload_after_another_type() {
  ir::Kernel kernel = make_kernel([](ir::Builder& b) {
    b.store(buffer(b, 0, DType::i32), b.index(0), b.integer({DType::i32}, 7));
    b.store(buffer(b, 1, DType::f32), b.index(0), b.real({DType::f32}, 1));
    b.store(buffer(b, 2, DType::i32), b.index(0), b.load(buffer(b, 0, DType::i32), b.index(0), 1));
  });
  kernel.workgroup = 1;
  return kernel;
}

NoDeviceShell::NoDeviceShell() {
  folder.write("p.aj", "out y: f32[1000]\ny[i] = sqrt(f32(i))\n");
  before_exec = [] {
    setenv("CUDA_VISIBLE_DEVICES", "-1", 1);
    setenv("HIP_VISIBLE_DEVICES", "-1", 1);
  };
}

}  // namespace arrayjit::testing
