#pragma once

#include <optional>
#include <string>

#include "arrayjit/array.hpp"
#include "io/file.hpp"

namespace arrayjit {

/// An array over the bytes of a .npy file, which are swapped in place if they are big-endian. A file does not name
/// the types of ml_dtypes, so one of those is read only if it is `declared`.
Array read_npy(const FileBytes& file, std::optional<DType> declared);

/// A .npy file is the header followed by the bytes of the dense array.
struct NpyParts {
  std::string header;
  Array dense;
};

/// NumPy has no bf16 or 8-bit floats, so those become f32.
NpyParts npy_parts(const Array& array);

void write_npy(const Replacement& file, const Array& array);

}  // namespace arrayjit
