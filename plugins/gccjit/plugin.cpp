// The gccjit plugin: libgccjit makes assembly from the instructions themselves, with no C between.

#include <algorithm>
#include <array>
#include <functional>
#include <stdexcept>

#include "bodies.hpp"
#include "sdk/helper.hpp"
#include "sdk/legalize.hpp"
#include "sdk/native_plugin.hpp"
#include "sdk/process.hpp"
#include "sdk/system.hpp"
#include "sdk/vendor_library.hpp"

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

/// The plugin opens the library only to find its file, and to check its version.
fs::path find_library(const std::string& chosen) {
  const sdk::VendorLibrary library("libgccjit", {chosen.empty() ? "libgccjit.so.0" : chosen});
  if (library.has("gcc_jit_context_new_bitcast")) return library.path();
  throw std::runtime_error(library.path().string() + " lacks a function; the plugin needs libgccjit 12 or later");
}

class GccjitPlugin : public sdk::NativePlugin {
public:
  static constexpr std::array option_names = {"architecture", "blas", "library", "timeout"};

  GccjitPlugin(const aj_host& host, const sdk::Options& options)
      : NativePlugin(host, up_to_avx2(), options.at("architecture")),
        timeout_(sdk::timeout_from(options.at("timeout"))),
        helper_("arrayjit-gccjit", find_library(options.at("library")), timeout_) {
    choose_blas(options.at("blas"));
    for (const fs::path& file : {helper_.library(), assembler_, linker_}) add_to_fingerprint(sdk::file_identity(file));
    // By its contents, as the host knows the plugin, so that copies of the two share a cache.
    add_to_fingerprint(std::to_string(std::hash<std::string>{}(sdk::read_file(helper_.program()))));
  }

  std::string source(const std::string& name, const aj_module& module) override {
    return assembly_of(level(name), module, {});
  }

  std::unique_ptr<aj_code> compile(const std::string& name, const aj_module& module) override {
    const sdk::TemporaryFolder folder;
    const fs::path assembly = folder.path() / "kernels.s";
    const fs::path object = folder.path() / "kernels.o";
    const fs::path library = folder.path() / "kernels.so";
    sdk::write_file(assembly, assembly_of(level(name), module, folder));
    sdk::run({assembler_, assembly, "-o", object}, folder, timeout_);
    // Not every linker knows where the system's libraries are.
    sdk::run({linker_, "-shared", object, sdk::math_library(), "-o", library}, folder, timeout_);
    return std::make_unique<sdk::Binary>(sdk::read_file(library));
  }

private:
  std::string assembly_of(const sdk::Architecture& architecture, const aj_module& module,
                          const sdk::TemporaryFolder& folder) const {
    std::string bodies;
    for (const aj_kernel* kernel : std::span(module.kernels, module.kernel_count)) {
      bodies += serialize(sdk::legalize(*kernel, architecture.vector_bytes));
    }
    // Of what is done lane by lane, the straight-line vectorizer puts much together again.
    const char* vectorizer = architecture.vector_bytes == avx2_bytes ? "" : " -ftree-slp-vectorize";
    const std::string flags = architecture.flags + " " + sdk::lean_flags + " " + sdk::exact_flags + vectorizer;
    return helper_.compile(bodies, sdk::words_of(flags), folder).code;
  }

  fs::path assembler_ = find_tool("as");
  fs::path linker_ = find_tool("ld");
  std::chrono::seconds timeout_;
  sdk::Helper helper_;
};

}  // namespace
}  // namespace arrayjit::gccjit

const aj_plugin* arrayjit_plugin(uint32_t /*host_major*/, uint32_t /*host_minor*/) {
  return arrayjit::sdk::plugin_table<arrayjit::gccjit::GccjitPlugin>(
      {arrayjit::sdk::add_cache_slots, arrayjit::sdk::add_product_slots});
}
