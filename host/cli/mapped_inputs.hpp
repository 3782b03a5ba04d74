#pragma once

#include <cstdio>
#include <map>
#include <memory>
#include <string>
#include <tuple>

#include "arrayjit/io.hpp"

namespace arrayjit::cli {

/// Maps large input files, so that a run pays only for the parts that it uses, and sees to it that no other program
/// changes them unnoticed.
class MappedInputs {
public:
  /// Maps the file if that is worth it, and otherwise reads it.
  Array load(const std::string& path, const ReadOptions& options);

  /// Throws if a mapped file was written to. Replacing or removing one does no harm.
  void check_unchanged() const;

private:
  /// A size, and the seconds and nanoseconds of the last write.
  using Version = std::tuple<long long, long long, long long>;

  struct Watched {
    std::shared_ptr<std::FILE> file;
    Version version;
  };

  static Version version_of(std::FILE* file);

  std::map<std::string, Watched> watched_;
};

}  // namespace arrayjit::cli
