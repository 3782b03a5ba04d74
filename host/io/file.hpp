#pragma once

#include <bit>
#include <cstddef>
#include <filesystem>
#include <memory>
#include <span>
#include <string_view>

#include "arrayjit/array.hpp"

// Errors from here and from each format give the cause, and the place within the file. io.cpp adds the file's name.

namespace arrayjit {

static_assert(std::endian::native == std::endian::little, "the binary formats take memory to be little-endian");

/// What a file holds, in memory that is this process's own to change.
struct FileBytes {
  std::span<char> bytes;
  std::shared_ptr<void> owner;

  static FileBytes allocate(std::size_t size);

  std::string_view view() const { return {bytes.data(), bytes.size()}; }
};

/// Maps a large file, copy-on-write, and reads any other.
FileBytes load_file(const std::filesystem::path& path);

/// The elements of a dense array.
std::string_view bytes_of(const Array& dense);

/// An open file, closed on leaving scope.
class Descriptor {
public:
  /// Throws, starting with `action`, if open(2) fails.
  Descriptor(const std::filesystem::path& path, int flags, std::string_view action);
  Descriptor(const Descriptor&) = delete;
  Descriptor& operator=(const Descriptor&) = delete;
  ~Descriptor();

  int get() const { return descriptor_; }

private:
  int descriptor_;
};

/// A new file that takes the place of another in one step, or else leaves no trace. Arrays that are mapped from the
/// old file keep their values.
class Replacement {
public:
  explicit Replacement(const std::filesystem::path& destination);
  Replacement(const Replacement&) = delete;
  Replacement& operator=(const Replacement&) = delete;
  ~Replacement();

  /// Where the new file is until `commit`, for a library that writes by name.
  const std::filesystem::path& path() const { return temporary_; }

  void write(std::string_view bytes) const;
  void commit() const;

private:
  std::filesystem::path destination_;
  std::filesystem::path temporary_;
  Descriptor file_;
};

}  // namespace arrayjit
