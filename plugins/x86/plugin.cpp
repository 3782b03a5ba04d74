// The x86 plugin: machine code for AVX2 and AVX-512, written straight into memory. passes.hpp has its stages.

#include <array>
#include <charconv>
#include <stdexcept>

#include "executable.hpp"
#include "passes.hpp"
#include "sdk/architecture.hpp"
#include "sdk/cpu_plugin.hpp"
#include "sdk/legalize.hpp"
#include "sdk/printer.hpp"

namespace arrayjit::x86 {
namespace {

/// Those with AVX2 and FMA. Throws if this processor has none.
std::span<const sdk::Architecture> usable_levels() {
  const auto all = sdk::architectures();
  const std::span levels(std::ranges::find(all, 32, &sdk::Architecture::vector_bytes), all.end());
  if (!levels.front().runs_here) throw sdk::Absent("the processor lacks AVX2, FMA or BMI2");
  return levels;
}

/// AMD's do from Zen 3 on. So do Intel's from Alder Lake and Sapphire Rapids on; in earlier ones, the microcode that
/// mends the Downfall flaw makes a gather slower than separate loads.
bool gathers_quickly() {
  if (__builtin_cpu_is("amd")) return __builtin_cpu_supports("vpclmulqdq");
  return __builtin_cpu_supports("gfni") && (__builtin_cpu_supports("avx512bf16") || !__builtin_cpu_supports("avx512f"));
}

int register_limit(const std::string& text) {
  int most = 32;
  const char* const last = text.data() + text.size();
  if (text.empty() || (std::from_chars(text.data(), last, most) == std::from_chars_result{last, {}} &&
                       most >= fewest_registers && most <= 32))
    return most;
  throw std::runtime_error("the option 'registers' is '" + text + "', and must be a whole number from " +
                           std::to_string(fewest_registers) + " to 32");
}

/// As YAML spells them.
bool is_on(const std::string& name, const std::string& text) {
  if (text == "true" || text == "True" || text == "TRUE") return true;
  if (text.empty() || text == "false" || text == "False" || text == "FALSE") return false;
  throw std::runtime_error("the option '" + name + "' is '" + text + "', and must be true or false");
}

/// The kernels of a module, end to end.
struct Code : aj_code {
  struct Kernel {
    std::string name;
    std::size_t entry;
    std::size_t end;
    std::size_t spill_bytes;
  };

  std::string bytes() const override { return text; }

  std::string text;
  std::vector<Kernel> kernels;
};

class X86Plugin : public sdk::CpuPlugin {
public:
  static constexpr std::array option_names = {"architecture", "blas", "perf_map", "registers"};

  X86Plugin(const aj_host& host, const sdk::Options& options)
      : CpuPlugin(host),
        levels_(usable_levels()),
        device_(sdk::runnable_architecture(levels_, options.at("architecture"))),
        most_registers_(register_limit(options.at("registers"))),
        names_code_(is_on("perf_map", options.at("perf_map"))) {
    const Executable trial("");
    choose_blas(options.at("blas"));
  }

  const char* architecture() const override { return device_.name.c_str(); }

  aj_target target(const std::string& name) override {
    aj_target target = sdk::vector_cpu_target(sdk::find_architecture(levels_, name), nullptr);
    target.optional_ops |= AJ_OPTIONAL_OP_BIT(AJ_OP_STREAM) | AJ_OPTIONAL_OP_BIT(AJ_OP_POPCOUNT);
    if (gathers_quickly()) target.optional_ops |= AJ_OPTIONAL_OP_BIT(AJ_OP_GATHER);
    target.flags |= AJ_TARGET_BREAKS;
    return target;
  }

  std::string source(const std::string& name, const aj_module& module) override {
    std::string text;
    for (std::uint32_t at = 0; at < module.kernel_count; ++at) {
      text += sdk::kernel_name(at) + ":\n" + listing(function_for(name, *module.kernels[at]));
    }
    return text;
  }

  std::unique_ptr<aj_code> compile(const std::string& name, const aj_module& module) override {
    auto code = std::make_unique<Code>();
    for (const aj_kernel* kernel : std::span(module.kernels, module.kernel_count)) {
      const MachineCode made = encode(function_for(name, *kernel));
      const std::size_t start = code->text.size();
      code->text += made.bytes;
      code->kernels.push_back({kernel->hint, start + made.entry, code->text.size(), made.spill_bytes});
    }
    return code;
  }

  sdk::CpuCode load(const aj_code& compiled) const override {
    const auto& code = static_cast<const Code&>(compiled);
    const auto pages = std::make_shared<Executable>(code.text);
    sdk::CpuCode loaded{pages, {}};
    for (const Code::Kernel& kernel : code.kernels) {
      char* const entry = pages->start() + kernel.entry;
      loaded.kernels.push_back({reinterpret_cast<sdk::CpuKernel>(entry), kernel.spill_bytes});
      if (names_code_) name_for_perf({entry, kernel.end - kernel.entry}, kernel.name);
    }
    return loaded;
  }

private:
  Function function_for(const std::string& architecture, const aj_kernel& kernel) const {
    const int vector_bytes = sdk::find_architecture(levels_, architecture).vector_bytes;
    const bool avx512 = vector_bytes == 64;
    Function function = select_instructions(sdk::legalize(kernel, vector_bytes), avx512);
    allocate_registers(function, usable_registers(avx512, most_registers_));
    return function;
  }

  std::span<const sdk::Architecture> levels_;
  const sdk::Architecture& device_;
  int most_registers_;
  bool names_code_;
};

}  // namespace
}  // namespace arrayjit::x86

const aj_plugin* arrayjit_plugin(uint32_t /*host_major*/, uint32_t /*host_minor*/) {
  return arrayjit::sdk::plugin_table<arrayjit::x86::X86Plugin>({arrayjit::sdk::add_product_slots});
}
