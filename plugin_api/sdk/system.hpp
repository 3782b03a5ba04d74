#pragma once

#include <unistd.h>

#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

/// Files and programs, for plugins and the host alike. Failures are exceptions that name the file and the cause.
namespace arrayjit::sdk {

/// Closes a file descriptor, which is negative if opening failed.
class Descriptor {
public:
  explicit Descriptor(int opened = -1) : descriptor_(opened) {}
  Descriptor(Descriptor&& other) noexcept : descriptor_(std::exchange(other.descriptor_, -1)) {}
  Descriptor& operator=(Descriptor&& other) noexcept {
    std::swap(descriptor_, other.descriptor_);
    return *this;
  }
  ~Descriptor() {
    if (descriptor_ >= 0) close(descriptor_);
  }

  int get() const { return descriptor_; }

private:
  int descriptor_;
};

/// Both ends are closed on exec.
struct Pipe {
  Descriptor reader;
  Descriptor writer;
};

Pipe make_pipe();

std::string read_file(const std::filesystem::path& path);
void write_file(const std::filesystem::path& path, std::string_view bytes);

/// Every executable of that name on $PATH, in order; a name with a slash is itself. The working directory is not
/// searched, even if $PATH says so.
std::vector<std::filesystem::path> find_programs(const std::string& name);

/// Text that changes when the file at `path`, or behind it if it is a link, is replaced.
std::string file_identity(const std::filesystem::path& path);

/// Whether a file of `size` bytes that has this start is an ELF file without its end. Loaders read past the end of one,
/// and the process dies.
bool is_cut_short(std::string_view start, std::uint64_t size);

/// As dlopen, binding now and keeping symbols local. A library that was built with -ffast-math turns off subnormals
/// as it loads, which this undoes.
void* open_library(const std::string& name);

/// Whether the process already has the library of that soname or path.
bool is_loaded(const std::string& name);

/// The loaded library or program that an address lies in.
std::filesystem::path file_holding(const void* address);

/// Splits a command line at spaces. A word in double quotes may hold them.
std::vector<std::string> words_of(const std::string& text);

}  // namespace arrayjit::sdk
