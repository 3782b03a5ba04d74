#pragma once

#include <doctest/doctest.h>

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <iterator>
#include <string>
#include <string_view>

namespace arrayjit {

/// A new empty folder, removed with all that is in it on leaving scope.
class Scratch {
public:
  Scratch() {
    std::string name = std::filesystem::temp_directory_path() / "arrayjit-test-XXXXXX";
    REQUIRE(mkdtemp(name.data()) != nullptr);
    path_ = name;
  }
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;
  ~Scratch() {
    std::error_code ignored;
    std::filesystem::remove_all(path_, ignored);
  }

  const std::filesystem::path& path() const { return path_; }
  std::filesystem::path operator/(std::string_view name) const { return path_ / name; }

  /// Makes a file, and any folders above it.
  std::filesystem::path write(std::string_view name, std::string_view bytes) const {
    create_directories((path_ / name).parent_path());
    std::ofstream(path_ / name, std::ios::binary) << bytes;
    return path_ / name;
  }

  /// Writes a shell script that can be run.
  std::filesystem::path script(const std::string& name, const std::string& commands) const {
    std::filesystem::path path = write(name, "#!/bin/sh\n" + commands + "\n");
    permissions(path, std::filesystem::perms::owner_all);
    return path;
  }

  std::string read(std::string_view name) const {
    std::ifstream file(path_ / name, std::ios::binary);
    return {std::istreambuf_iterator<char>(file), {}};
  }

private:
  std::filesystem::path path_;
};

}  // namespace arrayjit
