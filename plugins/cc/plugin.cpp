// The cc plugin: C with explicit vectors, compiled by the system's gcc or clang.

#include <dlfcn.h>

#include <algorithm>
#include <fstream>
#include <iomanip>
#include <map>
#include <sstream>
#include <stdexcept>

#include "architecture.hpp"
#include "gnu_c.hpp"
#include "library.hpp"
#include "sdk/boundary.hpp"
#include "sdk/cpu_plugin.hpp"
#include "sdk/printer.hpp"
#include "system.hpp"

namespace arrayjit::cc {
namespace {

namespace fs = std::filesystem;
using Words = std::vector<std::string>;

/// These go before the user's flags, which may overrule them. -O1 would compile a quarter sooner, but some kernels run
/// slower. The host has vectorized and unrolled already.
constexpr const char* default_flags =
    "-O2 -fno-tree-vectorize -fno-tree-slp-vectorize -fno-unroll-loops -w -pipe -fno-stack-protector "
    "-fno-asynchronous-unwind-tables "
    "-fno-use-linker-plugin";

/// These go after, since kernels are wrong without them. Leaving out the start-up files also keeps a user's
/// -ffast-math from linking in the code that flushes subnormals for the whole process.
constexpr const char* required_flags =
    "-std=gnu11 -fno-fast-math -ffp-contract=off -fno-math-errno -fno-trapping-math -fwrapv -fno-strict-aliasing "
    "-flax-vector-conversions -shared -fPIC -nostdlib";

#ifdef __GLIBC__
constexpr const char* math_library = "-l:libm.so.6";  // Unlike -lm, it needs no development package.
#else
constexpr const char* math_library = "-lm";
#endif

/// Splits at spaces. A word in double quotes may hold them.
Words words_of(const std::string& text) {
  std::istringstream stream(text);
  Words words;
  for (std::string word; stream >> std::quoted(word);) words.push_back(word);
  return words;
}

/// The compiler, then any of its name that it hides on $PATH: if it is a wrapper such as ccache, it runs one of those.
std::vector<fs::path> find_compiler(const std::string& chosen) {
  for (const std::string& name : chosen.empty() ? Words{"cc", "gcc", "clang"} : Words{chosen}) {
    if (std::vector<fs::path> found = find_programs(name); !found.empty()) return found;
  }
  throw std::runtime_error(chosen.empty() ? "no C compiler: none of cc, gcc and clang is on PATH"
                                          : "the C compiler '" + chosen + "' was not found, or is not executable");
}

/// The `architecture` option, else a level that the flags name, else the best that runs here.
const Architecture& choose_architecture(const std::string& option, const Words& flags) {
  std::string name = "native";
  for (const std::string& flag : flags) {
    for (const Architecture& level : architectures()) {
      if (flag == "-march=" + level.name) name = level.name;
    }
  }
  const Architecture& chosen = architecture_named(option.empty() ? name : option);
  if (!chosen.runs_here) throw std::runtime_error("this processor cannot run code for " + chosen.name);
  return chosen;
}

/// The lines in which the system gives the first processor's model and features.
std::string processor_identity() {
  std::ifstream description("/proc/cpuinfo");
  std::string identity;
  for (std::string line; std::getline(description, line) && !line.empty();) {
    for (const char* key : {"vendor_id", "cpu family", "model", "flags", "Features", "CPU "}) {
      if (line.starts_with(key)) identity += line + "\n";
    }
  }
  return identity;
}

/// Another build of this plugin may print other code for the same module.
std::string plugin_identity() {
  // Read once, as the file may be replaced while this build of it is still in use.
  static const std::string identity = [] {
    Dl_info self{};
    dladdr(reinterpret_cast<void*>(plugin_identity), &self);
    return file_identity(self.dli_fname);
  }();
  return identity;
}

class Compiler : public sdk::CpuCompiler {
public:
  explicit Compiler(const sdk::Options& options)
      : programs_(find_compiler(options.at("compiler"))),
        user_flags_(options.at("flags")),
        device_(choose_architecture(options.at("architecture"), words_of(user_flags_))) {
    std::string identity = plugin_identity() + user_flags_ + "\n";
    for (const fs::path& program : programs_) identity += file_identity(program);
    if (user_flags_.find("native") != std::string::npos) identity += processor_identity();
    for (const Architecture& level : architectures()) fingerprints_[level.name] = identity + level.name;
  }

  const char* architecture() const override { return device_.name.c_str(); }

  aj_target target(std::string_view name) const override {
    const Architecture& level = architecture_named(name);
    aj_target target{};
    target.fingerprint = fingerprints_.at(level.name).c_str();
    target.optional_ops = AJ_OPTIONAL_OP_BIT(AJ_OP_PREFETCH);
    target.flags = level.fast_fma ? AJ_TARGET_FAST_FMA : 0;
    target.vector_bytes = level.vector_bytes;
    target.vector_registers = level.vector_registers;
    return target;
  }

  std::string source(std::string_view name, const aj_module& module) const override {
    return sdk::print(module, dialect_, architecture_named(name).vector_bytes);
  }

  std::string compile(std::string_view name, const aj_module& module) const override {
    const TemporaryFolder folder;
    const fs::path input = folder.path() / "kernels.c";
    const fs::path output = folder.path() / "kernels.so";
    write_file(input, source(name, module));

    Words command = words_of(architecture_named(name).flags + " " + default_flags);
    command.insert(command.begin(), programs_.front());
    for (const Words& more :
         {words_of(user_flags_), words_of(required_flags), Words{input, "-o", output, math_library}}) {
      command.insert(command.end(), more.begin(), more.end());
    }
    run(std::move(command), folder);
    return read_file(output);
  }

  std::unique_ptr<sdk::CpuLibrary> load(const std::string& code) const override { return load_library(code); }

private:
  std::vector<fs::path> programs_;
  std::string user_flags_;
  const Architecture& device_;
  std::map<std::string, std::string> fingerprints_;  ///< By architecture.
  sdk::Dialect dialect_ = gnu_c();
};

std::unique_ptr<sdk::CpuCompiler> start(std::span<const aj_option> options) {
  return std::make_unique<Compiler>(sdk::read_options(options, {"architecture", "compiler", "flags"}));
}

}  // namespace
}  // namespace arrayjit::cc

const aj_plugin* arrayjit_plugin(uint32_t /*host_major*/, uint32_t /*host_minor*/) {
  static const aj_plugin table = arrayjit::sdk::cpu_plugin(arrayjit::cc::start, arrayjit::sdk::Caching::on);
  return &table;
}
