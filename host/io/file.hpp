#pragma once

#include <sys/stat.h>

#include <bit>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <span>
#include <string_view>

#include "arrayjit/array.hpp"
#include "sdk/system.hpp"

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

/// The elements of a dense array.
std::string_view bytes_of(const Array& dense);

enum class Access : bool { copy, map };

/// A file that is read in parts, so that one array of a large archive costs only its own bytes.
class InputFile {
public:
  /// A mapping is copy-on-write. What cannot be mapped is copied.
  explicit InputFile(const std::filesystem::path& path, Access access = Access::copy);

  std::size_t size() const { return whole_ ? whole_->bytes.size() : static_cast<std::size_t>(opened_.st_size); }

  /// The part must lie within `size`. Throws if it is to be copied from a file that has changed since it was opened.
  FileBytes read(std::size_t offset, std::size_t count) const;
  FileBytes read_all() const { return read(0, size()); }

  /// Whether all of it is in memory: it is mapped, or is such as a pipe, which can be read only once.
  bool is_in_memory() const { return whole_.has_value(); }
  int descriptor() const { return file_.get(); }

private:
  sdk::Descriptor file_;
  struct stat opened_ {};
  std::optional<FileBytes> whole_;
};

/// A new file that takes the place of another in one step, or else leaves no trace. Arrays that are mapped from the
/// old file keep their values.
///
/// It has no name while it is written, so that it vanishes however the process ends. On a file system that cannot do
/// that, such as NFS, it has a hidden name, and a process that is killed leaves it behind.
class Replacement {
public:
  /// For a user's file. Links are followed, and the old file's owner and mode are kept.
  explicit Replacement(const std::filesystem::path& destination);
  /// Replaces whatever has that very name. Its hidden name starts with `hidden_stem`.
  Replacement(std::filesystem::path destination, std::string_view hidden_stem, mode_t mode);
  ~Replacement();

  /// With links followed.
  const std::filesystem::path& destination() const { return destination_; }

  void write(std::string_view bytes) const;
  /// As lseek(2).
  std::int64_t seek(std::int64_t offset, int whence) const;
  void commit() const;

  // The steps of `commit`, for files that are replaced together. A full disk fails one of the first two. Signals are to
  // be blocked for the last two.
  void flush() const;
  void give_hidden_name() const;
  void rename_into_place() const;

private:
  int create(mode_t mode);

  std::filesystem::path destination_;
  std::filesystem::path hidden_;
  bool is_nameless_ = true;
  sdk::Descriptor file_;
};

}  // namespace arrayjit
