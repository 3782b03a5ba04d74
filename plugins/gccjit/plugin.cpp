// The gccjit plugin: libgccjit makes assembly from the instructions themselves, with no C between.

#include <algorithm>
#include <stdexcept>

#include "sdk/boundary.hpp"
#include "sdk/legalize.hpp"
#include "sdk/native_compiler.hpp"
#include "sdk/printer.hpp"
#include "sdk/process.hpp"
#include "sdk/system.hpp"
#include "walk.hpp"

namespace arrayjit::gccjit {
namespace {

namespace fs = std::filesystem;

constexpr int avx2_bytes = 32;

/// AVX-512 is left out: its comparisons give bits, so it would need instructions of its own.
std::span<const sdk::Architecture> up_to_avx2() {
  const auto all = sdk::architectures();
  return {all.begin(), std::find_if(all.begin(), all.end(), [](auto& next) { return next.vector_bytes > avx2_bytes; })};
}

fs::path find_tool(const std::string& name) {
  const std::vector<fs::path> found = sdk::find_programs(name);
  if (found.empty()) throw std::runtime_error("'" + name + "' is not on PATH; gccjit needs as and ld, from binutils");
  return found.front();
}

class Compiler : public sdk::NativeCompiler {
public:
  explicit Compiler(const sdk::Options& options)
      : NativeCompiler(up_to_avx2(), options.at("architecture")),
        timeout_(sdk::timeout_from(options.at("timeout"))),
        api_(options.at("library").empty() ? "libgccjit.so.0" : options.at("library")) {
    for (const fs::path& file :
         {sdk::file_holding(reinterpret_cast<void*>(api_.context_acquire)), assembler_, linker_}) {
      add_to_fingerprint(sdk::file_identity(file));
    }
  }

  std::string source(std::string_view name, const aj_module& module) const override {
    const sdk::Architecture& architecture = level(name);
    const bool has_avx2 = architecture.vector_bytes == avx2_bytes;
    // Of what is done lane by lane, the straight-line vectorizer puts much together again.
    const char* vectorizer = has_avx2 ? "" : " -ftree-slp-vectorize";
    Emitter emit(api_, sdk::words_of(architecture.flags + " " + sdk::lean_flags + " " + sdk::exact_flags + vectorizer));
    for (std::uint32_t position = 0; position < module.kernel_count; ++position) {
      const sdk::Body body = sdk::legalize(*module.kernels[position], architecture.vector_bytes);
      emit_kernel(emit, sdk::kernel_name(position), body, has_avx2);
    }
    return emit.compile();
  }

  std::string compile(std::string_view name, const aj_module& module) const override {
    const sdk::TemporaryFolder folder;
    const fs::path assembly = folder.path() / "kernels.s";
    const fs::path object = folder.path() / "kernels.o";
    const fs::path library = folder.path() / "kernels.so";
    sdk::write_file(assembly, source(name, module));
    sdk::run({assembler_, assembly, "-o", object}, folder, timeout_);
    // Not every linker knows where the system's libraries are.
    sdk::run({linker_, "-shared", object, sdk::math_library(), "-o", library}, folder, timeout_);
    return sdk::read_file(library);
  }

private:
  fs::path assembler_ = find_tool("as");
  fs::path linker_ = find_tool("ld");
  std::chrono::seconds timeout_;
  Api api_;
};

std::unique_ptr<sdk::CpuCompiler> start(const aj_host& /*host*/, std::span<const aj_option> options) {
  return std::make_unique<Compiler>(sdk::read_options(options, {"architecture", "library", "timeout"}));
}

}  // namespace
}  // namespace arrayjit::gccjit

const aj_plugin* arrayjit_plugin(uint32_t /*host_major*/, uint32_t /*host_minor*/) {
  static const aj_plugin table = arrayjit::sdk::cpu_plugin(arrayjit::gccjit::start, arrayjit::sdk::Caching::on);
  return &table;
}
