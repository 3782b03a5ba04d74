#include "sdk/helper.hpp"

#include <sys/resource.h>

#include <cstdio>
#include <stdexcept>
#include <utility>

#include "sdk/system.hpp"

namespace arrayjit::sdk {

Helper::Helper(const std::string& name, std::filesystem::path library, std::chrono::seconds timeout)
    : program_(absolute(file_holding(reinterpret_cast<void*>(helper_main))).parent_path() / name),
      library_(std::move(library)),
      timeout_(timeout) {
  if (find_programs(program_).empty()) {
    throw std::runtime_error(program_.string() + ", which belongs beside the plugin, is missing or not executable");
  }
}

Compiled Helper::compile(const std::string& source, const std::vector<std::string>& flags,
                         const TemporaryFolder& folder) const {
  const std::filesystem::path input = folder.path() / "source";
  const std::filesystem::path output = folder.path() / "code";
  write_file(input, source);
  std::vector<std::string> command = {program_, library_, input, output};
  command.insert(command.end(), flags.begin(), flags.end());
  std::string log = run(command, folder, timeout_);
  return {read_file(output), std::move(log)};
}

int helper_main(std::span<char*> words, HelperCompile compile) try {
  if (words.size() < 4) throw std::runtime_error("Only its plugin runs this, with LIBRARY SOURCE OUTPUT [FLAG...]");
  const rlimit no_core_file{};
  setrlimit(RLIMIT_CORE, &no_core_file);
  const Compiled compiled = compile(words[1], read_file(words[2]), words.subspan(4));
  std::fputs(compiled.log.c_str(), stdout);
  write_file(words[3], compiled.code);
  return 0;
} catch (const std::exception& failure) {
  std::fprintf(stderr, "%s\n", failure.what());
  return 1;
}

}  // namespace arrayjit::sdk
