#pragma once

#include <chrono>
#include <filesystem>
#include <span>
#include <string>
#include <vector>

#include "sdk/process.hpp"

/// Compilers that come as libraries treat their process as their own: they take its signals, set its locale and
/// limits, leak, and crash. So each compile happens in a helper program, which lies beside its plugin.
namespace arrayjit::sdk {

struct Compiled {
  std::string code;
  std::string log;
};

/// The plugin's side.
class Helper {
public:
  /// `library` is the compiler that the program will open. Throws if the program is missing.
  Helper(const std::string& name, std::filesystem::path library, std::chrono::seconds timeout = default_timeout);

  const std::filesystem::path& program() const { return program_; }
  const std::filesystem::path& library() const { return library_; }

  /// Throws as `Process::finish` does.
  Compiled compile(const std::string& source, const std::vector<std::string>& flags,
                   const TemporaryFolder& folder = {}) const;

private:
  std::filesystem::path program_;
  std::filesystem::path library_;
  std::chrono::seconds timeout_;
};

using HelperCompile = Compiled (*)(const std::string& library, const std::string& source, std::span<char*> flags);

/// The program's side: all of its `main`.
int helper_main(std::span<char*> words, HelperCompile compile);

}  // namespace arrayjit::sdk
