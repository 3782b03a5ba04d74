#pragma once

#include <span>
#include <string_view>

namespace arrayjit::x86 {

/// Pages with a copy of some machine code. They are written first, and from then on can only be read and run.
class Executable {
public:
  /// Throws, with the system's reason, if it does not allow that.
  explicit Executable(std::string_view code);
  Executable(const Executable&) = delete;
  Executable& operator=(const Executable&) = delete;
  ~Executable();

  char* start() const { return pages_.data(); }

private:
  std::span<char> pages_;
};

/// Tells `perf` the name of some code, by adding a line to the file in /tmp that it reads for this process.
void name_for_perf(std::span<const char> code, std::string_view name);

}  // namespace arrayjit::x86
