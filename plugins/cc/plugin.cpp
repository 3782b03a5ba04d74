// The cc plugin: C with explicit vectors, compiled by the system's gcc or clang.

#include <algorithm>
#include <fstream>
#include <future>
#include <stdexcept>
#include <thread>

#include "gnu_c.hpp"
#include "sdk/boundary.hpp"
#include "sdk/native_compiler.hpp"
#include "sdk/printer.hpp"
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
constexpr const char* math_library = "-l:libm.so.6";  // Unlike -lm, it needs no development package.
#else
constexpr const char* math_library = "-lm";
#endif

/// The compiler, then any of its name that it hides on $PATH: if it is a wrapper such as ccache, it runs one of those.
std::vector<fs::path> find_compiler(const std::string& chosen) {
  for (const std::string& name : chosen.empty() ? Words{"cc", "gcc", "clang"} : Words{chosen}) {
    if (std::vector<fs::path> found = sdk::find_programs(name); !found.empty()) return found;
  }
  throw std::runtime_error(chosen.empty() ? "no C compiler: none of cc, gcc and clang is on PATH"
                                          : "the C compiler '" + chosen + "' was not found, or is not executable");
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

/// Shares the kernels evenly among as many compilers as are worth starting.
std::vector<Part> parts_of(const aj_module& module) {
  constexpr std::size_t least_instructions = 1000;  // These take several times as long as starting a compiler.
  constexpr std::size_t most_parts = 8;             // Each compiler needs memory of its own.
  std::size_t total = 0;
  for (const aj_kernel* kernel : std::span(module.kernels, module.kernel_count)) total += kernel->instruction_count;
  const auto worthwhile = std::min<std::size_t>(
      {total / least_instructions, module.kernel_count, most_parts, std::thread::hardware_concurrency()});

  std::vector<Part> parts(std::max<std::size_t>(worthwhile, 1));
  std::vector<std::size_t> sizes(parts.size());
  for (std::uint32_t position = 0; position < module.kernel_count; ++position) {
    const auto smallest = std::ranges::min_element(sizes);
    *smallest += module.kernels[position]->instruction_count;
    parts[smallest - sizes.begin()].push_back(position);
  }
  return parts;
}

class Compiler : public sdk::NativeCompiler {
public:
  explicit Compiler(const sdk::Options& options)
      : NativeCompiler(sdk::architectures(), chosen_architecture(options)),
        programs_(find_compiler(options.at("compiler"))),
        user_flags_(options.at("flags")) {
    add_to_fingerprint(user_flags_ + "\n");
    for (const fs::path& program : programs_) add_to_fingerprint(sdk::file_identity(program));
    if (user_flags_.find("native") != std::string::npos) add_to_fingerprint(processor_identity());
  }

  std::string source(std::string_view name, const aj_module& module) const override {
    return sdk::print(module, dialect_, level(name).vector_bytes);
  }

  std::string compile(std::string_view name, const aj_module& module) const override {
    const sdk::TemporaryFolder folder;
    const fs::path output = folder.path() / "kernels.so";
    const std::vector<Part> parts = parts_of(module);
    const auto write_source = [&](const Part& part) {
      fs::path file = folder.path() / ("kernels" + std::to_string(&part - parts.data()) + ".c");
      sdk::write_file(file, sdk::print(module, part, dialect_, level(name).vector_bytes));
      return file;
    };
    const auto make_object = [&](const Part& part) {
      const std::string file = write_source(part);
      run(name, {"-c", file, "-o", file + ".o"}, sdk::TemporaryFolder());
      return file + ".o";
    };

    Words arguments;
    if (parts.size() == 1) {
      arguments.push_back(write_source(parts[0]));
    } else {
      std::vector<std::future<std::string>> objects;
      objects.reserve(parts.size());
      for (const Part& part : parts)
        objects.push_back(std::async(std::launch::async | std::launch::deferred, make_object, std::cref(part)));
      for (std::future<std::string>& object : objects) arguments.push_back(object.get());
    }
    arguments.insert(arguments.end(), {"-o", output, math_library});
    run(name, arguments, folder);
    return sdk::read_file(output);
  }

private:
  void run(std::string_view name, const Words& arguments, const sdk::TemporaryFolder& folder) const {
    Words command = {programs_.front()};
    for (const std::string& flags :
         Words{level(name).flags, default_flags, sdk::lean_flags, user_flags_, sdk::exact_flags, required_flags}) {
      for (const std::string& flag : sdk::words_of(flags)) command.push_back(flag);
    }
    command.insert(command.end(), arguments.begin(), arguments.end());
    sdk::run(std::move(command), folder);
  }

  std::vector<fs::path> programs_;
  std::string user_flags_;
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
