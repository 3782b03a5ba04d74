#include <fmt/format.h>

#include <complex>
#include <iterator>
#include <span>
#include <type_traits>

#include "arrayjit/error.hpp"
#include "core/types.hpp"
#include "io/table.hpp"

namespace arrayjit {
namespace {

/// Text gathered for each write: enough that the system call's cost does not show.
constexpr std::size_t table_write_bytes = std::size_t{1} << 16;

/// Whether the first row is 0, 1, 2 and so on. Above decimals, that would be taken for the numbers of the columns.
template <typename Shown>
bool starts_like_header(std::span<const Shown> values, std::int64_t columns) {
  if (!std::is_floating_point_v<Shown> || columns < 2 || std::ssize(values) <= columns) return false;
  for (std::int64_t column = 0; column < columns; ++column) {
    if (values[column] != static_cast<Shown>(column)) return false;
  }
  return true;
}

void append_cell(std::string& text, auto value) { fmt::format_to(std::back_inserter(text), "{}", value); }

/// As Python's `complex` and `numpy.loadtxt` read it.
template <typename Part>
void append_cell(std::string& text, std::complex<Part> value) {
  fmt::format_to(std::back_inserter(text), "{}{:+}j", value.real(), value.imag());
}

template <typename Shown>
void write_cells(const Replacement& file, char separator, const Array& array) {
  const Array dense = convert(array, dtype_of<Shown>()).dense();
  const std::int64_t columns = array.shape().size() == 2 ? array.shape()[1] : 1;
  std::string text;
  std::int64_t written = 0;
  const std::span<const Shown> values = dense.values<const Shown>();
  const std::int64_t cells_with_point = starts_like_header(values, columns) ? columns : 0;
  for (const Shown value : values) {
    append_cell(text, value);
    if (written < cells_with_point) text += ".0";
    text += ++written % columns == 0 ? '\n' : separator;
    if (text.size() < table_write_bytes) continue;
    file.write(text);
    text.clear();
  }
  file.write(text);
}

}  // namespace

void write_table(const Replacement& file, char separator, const Array& array) {
  const DType type = array.dtype();
  if (array.shape().size() > 2) {
    throw Error(
        fmt::format("a table has at most two axes, so it cannot hold {}: use .npy", describe(type, array.shape())));
  }
  if (type == DType::c128) return write_cells<std::complex<double>>(file, separator, array);
  if (type == DType::c64) return write_cells<std::complex<float>>(file, separator, array);
  if (type == DType::f64) return write_cells<double>(file, separator, array);
  if (is_float(type)) return write_cells<float>(file, separator, array);
  if (type == DType::u64) return write_cells<std::uint64_t>(file, separator, array);
  write_cells<std::int64_t>(file, separator, array);
}

}  // namespace arrayjit
