// The cc plugin: C with explicit vectors, compiled by the system's gcc or clang.

#include <algorithm>
#include <array>
#include <fstream>
#include <list>
#include <stdexcept>

#include "gnu_c.hpp"
#include "sdk/native_plugin.hpp"
#include "sdk/printer.hpp"
#include "sdk/process.hpp"
#include "sdk/system.hpp"

namespace arrayjit::cc {
namespace {

namespace fs = std::filesystem;
using Words = std::vector<std::string>;

/// These and `sdk::lean_flags` go before the user's flags, which may overrule them. -O1 would compile a quarter sooner,
/// but some kernels run slower.
constexpr const char* default_flags = "-O2 -w -pipe -fno-use-linker-plugin";

/// These and `sdk::exact_flags` go after. Leaving out the start-up files keeps a user's -ffast-math from linking in
/// the code that flushes subnormals for the whole process.
constexpr const char* required_flags = "-std=gnu11 -flax-vector-conversions -shared -fPIC -nostdlib";

#ifdef __GLIBC__
constexpr const char* math_flag = "-l:libm.so.6";  // Unlike -lm, it needs no development package.
#else
constexpr const char* math_flag = "-lm";
#endif

Words usual_compilers() { return {"cc", "gcc", "clang"}; }

fs::path find_compiler(const std::string& chosen) {
  for (const std::string& name : chosen.empty() ? usual_compilers() : Words{chosen}) {
    if (const std::vector<fs::path> found = sdk::find_programs(name); !found.empty()) return found.front();
  }
  throw std::runtime_error(chosen.empty() ? "no C compiler: none of cc, gcc and clang is on PATH"
                                          : "the C compiler '" + chosen + "' was not found, or is not executable");
}

bool is_script(const fs::path& program) {
  std::ifstream file(program);
  return file.get() == '#' && file.get() == '!';
}

/// Covers what the compiler may run if it is only a wrapper. A link to one such as ccache runs a program of its own
/// name from $PATH, and a script most likely runs one of the usual ones.
std::string compiler_identity(const fs::path& compiler) {
  Words names = is_script(compiler) ? usual_compilers() : Words{};
  names.push_back(compiler.filename());
  std::string identity = sdk::file_identity(compiler);
  for (const std::string& name : names) {
    for (const fs::path& program : sdk::find_programs(name)) identity += sdk::file_identity(program);
  }
  return identity;
}

/// The `architecture` option, else a level that the flags name, else nothing.
std::string chosen_architecture(const sdk::Options& options) {
  if (!options.at("architecture").empty()) return options.at("architecture");
  std::string name;
  for (const std::string& flag : sdk::words_of(options.at("flags"))) {
    for (const sdk::Architecture& level : sdk::architectures()) {
      if (flag == "-march=" + level.name) name = level.name;
    }
  }
  return name;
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

/// The positions of some of a module's kernels.
using Part = std::vector<std::uint32_t>;

/// Shares the kernels evenly among as many compilers as could be worth starting.
std::vector<Part> parts_of(const aj_module& module, std::size_t threads) {
  constexpr std::size_t least_instructions = 1000;  // These take several times as long as starting a compiler.
  constexpr std::size_t most_parts = 8;             // Each compiler needs memory of its own.
  std::size_t total = 0;
  for (const aj_kernel* kernel : std::span(module.kernels, module.kernel_count)) total += kernel->instruction_count;
  const auto worthwhile = std::min<std::size_t>({total / least_instructions, module.kernel_count, most_parts, threads});

  std::vector<Part> parts(std::max<std::size_t>(worthwhile, 1));
  std::vector<std::size_t> sizes(parts.size());
  for (std::uint32_t position = 0; position < module.kernel_count; ++position) {
    const auto smallest = std::ranges::min_element(sizes);
    *smallest += module.kernels[position]->instruction_count;
    parts[smallest - sizes.begin()].push_back(position);
  }
  return parts;
}

class CcPlugin : public sdk::NativePlugin {
public:
  static constexpr std::array option_names = {"architecture", "blas", "compiler", "flags", "timeout"};

  CcPlugin(const aj_host& host, const sdk::Options& options)
      : NativePlugin(host, sdk::architectures(), chosen_architecture(options)),
        program_(find_compiler(options.at("compiler"))),
        user_flags_(options.at("flags")),
        timeout_(sdk::timeout_from(options.at("timeout"))) {
    choose_blas(options.at("blas"));
    add_to_fingerprint(user_flags_ + "\n" + compiler_identity(program_));
    if (user_flags_.find("native") != std::string::npos) add_to_fingerprint(processor_identity());
  }

  aj_target target(const std::string& name) override {
    aj_target target = NativePlugin::target(name);
    target.flags |= AJ_TARGET_BREAKS;
    return target;
  }

  std::string source(const std::string& name, const aj_module& module) override {
    return sdk::print(module, dialect_, level(name).vector_bytes);
  }

  std::unique_ptr<aj_code> compile(const std::string& name, const aj_module& module) override {
    const sdk::TemporaryFolder folder;
    Words inputs;
    for (const Part& part : parts_of(module, host.threads)) {
      inputs.push_back(folder.path() / ("kernels" + std::to_string(inputs.size()) + ".c"));
      sdk::write_file(inputs.back(), sdk::print(module, part, dialect_, level(name).vector_bytes));
    }
    // A single part is compiled by the run that links it.
    if (inputs.size() > 1) inputs = compile_at_once(name, inputs, folder);

    const fs::path output = folder.path() / "kernels.so";
    inputs.insert(inputs.end(), {"-o", output, math_flag});
    sdk::Process linker(command(name, inputs), folder);
    finish(linker, folder);
    return std::make_unique<sdk::Binary>(sdk::read_file(output));
  }

private:
  /// Gives the object files.
  Words compile_at_once(std::string_view name, const Words& sources, const sdk::TemporaryFolder& folder) const {
    Words objects;
    std::list<sdk::Process> compilers;
    for (const std::string& source : sources) {
      objects.push_back(source + ".o");
      compilers.emplace_back(command(name, {"-c", source, "-o", objects.back()}), folder);
    }
    for (sdk::Process& compiler : compilers) finish(compiler, folder);
    return objects;
  }

  Words command(std::string_view name, const Words& arguments) const {
    Words words = {program_};
    for (const std::string& flags :
         Words{level(name).flags, default_flags, sdk::lean_flags, user_flags_, sdk::exact_flags, required_flags}) {
      // -fno-fast-math does not undo all of -Ofast, which also lets gcc invent stores that race with other threads'.
      for (const std::string& flag : sdk::words_of(flags)) words.push_back(flag == "-Ofast" ? "-O3" : flag);
    }
    words.insert(words.end(), arguments.begin(), arguments.end());
    return words;
  }

  void finish(sdk::Process& compiler, const sdk::TemporaryFolder& folder) const {
    try {
      compiler.finish(timeout_);
    } catch (const std::runtime_error& failure) {
      if (std::string_view(failure.what()).find("internal compiler error") == std::string_view::npos) throw;
      // Such as gcc 12's in -ftree-pre, on a few loop nests. With fewer passes the results are the same bits.
      Words gentler = compiler.command();
      gentler.emplace_back("-O1");
      sdk::run(gentler, folder, timeout_);
    }
  }

  fs::path program_;
  std::string user_flags_;
  std::chrono::seconds timeout_;
  sdk::Dialect dialect_ = gnu_c();
};

}  // namespace
}  // namespace arrayjit::cc

const aj_plugin* arrayjit_plugin(uint32_t /*host_major*/, uint32_t /*host_minor*/) {
  return arrayjit::sdk::plugin_table<arrayjit::cc::CcPlugin>(
      {arrayjit::sdk::add_cache_slots, arrayjit::sdk::add_product_slots});
}
