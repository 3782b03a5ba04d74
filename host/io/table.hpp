#pragma once

#include "arrayjit/array.hpp"
#include "arrayjit/io.hpp"
#include "io/file.hpp"

namespace arrayjit {

/// A table of numbers in text, of the type and rank in `options`, whose `on_note` must be set. The text shows its own
/// separator; `usual_separator`, which goes with the extension, settles what it leaves open.
Array read_table(const FileBytes& file, char usual_separator, const ReadOptions& options);

/// A line for each row of a matrix or element of a vector. A float has the fewest digits that read back the same.
void write_table(const Replacement& file, char separator, const Array& array);

}  // namespace arrayjit
