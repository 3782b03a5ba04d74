#pragma once

#include <cstddef>
#include <filesystem>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "arrayjit/array.hpp"
#include "arrayjit/dtype.hpp"
#include "arrayjit/export.hpp"

// Arrays in files. The extension, in any case, gives the format: .npy, .csv, .tsv and .txt hold one array, while
// .npz and .safetensors are archives of named arrays. A failure is an `Error` that names the file.
// A .safetensors file that is written over keeps its metadata.

namespace arrayjit {

struct ReadOptions {
  /// The member of an archive. May be left out if the archive has only one.
  std::optional<std::string> key{};

  /// The type to `convert` to. Text is parsed straight into it; without one, text gives f64, or c128 if a cell is
  /// complex, and an integer that f64 would round is an error. A NumPy file of bf16 or an 8-bit float needs its type.
  std::optional<DType> type{};

  /// The rank wanted of a text table, otherwise 2: one row or column serves as a vector, and one cell as a scalar.
  std::optional<std::size_t> rank{};

  /// Told what a reader may want to know, such as that a header row was skipped. A note names the file.
  std::function<void(const std::string&)> on_note{};
};

/// Reads one array, which may not be dense. It is a writable copy, whatever happens to the file afterwards.
ARRAYJIT_API Array read_array(const std::filesystem::path& path, const ReadOptions& options = {});

/// As `read_array`, but maps a .npy or .safetensors file, which may then be larger than memory. Writing to the array
/// never changes the file. While the array lives, the file may be replaced or removed, but rewriting it in place
/// changes the array, and truncating it brings SIGBUS.
ARRAYJIT_API Array map_array(const std::filesystem::path& path, const ReadOptions& options = {});

/// The keys of an archive. Reads none of its arrays.
ARRAYJIT_API std::vector<std::string> list_arrays(const std::filesystem::path& path);

/// Writes one array, which an archive holds as "arr_0". The file is replaced whole or not at all.
ARRAYJIT_API void write_array(const std::filesystem::path& path, const Array& array);

/// Writes an archive, or a file of any format if there is just one array. The file is replaced whole or not at all.
ARRAYJIT_API void write_arrays(const std::filesystem::path& path, const std::map<std::string, Array>& arrays);

}  // namespace arrayjit
