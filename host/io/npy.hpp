#pragma once

#include <string>

#include "arrayjit/array.hpp"
#include "io/file.hpp"

namespace arrayjit {

/// An array over the bytes of a .npy file, which are swapped in place if they are big-endian.
Array read_npy(const FileBytes& file);

/// A .npy file is the header followed by the bytes of the dense array.
struct NpyParts {
  std::string header;
  Array dense;
};

/// NumPy has no bf16 or f8e5m2, so those become f32.
NpyParts npy_parts(const Array& array);

void write_npy(const Replacement& file, const Array& array);

}  // namespace arrayjit
