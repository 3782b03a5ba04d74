#include "print.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <complex>
#include <cstddef>
#include <utility>
#include <vector>

namespace arrayjit::cli {
namespace {

// NumPy's defaults.
constexpr std::int64_t most_unabridged = 1000;
constexpr std::int64_t edge_items = 3;
constexpr std::size_t line_width = 75;

template <typename T>
T value_as(const Array& scalar) {
  return convert(scalar, dtype_of<T>()).dense().template values<const T>()[0];
}

/// The sign of a NaN means nothing.
std::string format_number(auto value) { return std::isnan(value) ? "nan" : fmt::to_string(value); }

template <typename T>
std::string format_as(const Array& scalar) {
  return format_number(value_as<T>(scalar));
}

template <typename Part>
std::string format_complex(const Array& scalar) {
  const auto value = value_as<std::complex<Part>>(scalar);
  const std::string imaginary = format_number(value.imag());
  return fmt::format("{}{}{}j", format_number(value.real()), imaginary.starts_with('-') ? "" : "+", imaginary);
}

std::string format_scalar(const Array& scalar) {
  switch (scalar.dtype()) {
    case DType::boolean: return format_as<int>(scalar) == "0" ? "false" : "true";
    case DType::u64: return format_as<std::uint64_t>(scalar);
    case DType::f64: return format_as<double>(scalar);
    case DType::c64: return format_complex<float>(scalar);
    case DType::c128: return format_complex<double>(scalar);
    case DType::f8e4m3:
    case DType::f8e5m2:
    case DType::f16:
    case DType::bf16:
    case DType::f32: return format_as<float>(scalar);
    default: return format_as<std::int64_t>(scalar);
  }
}

/// `array[position]`, along the first axis.
Array slice(const Array& array, std::int64_t position) {
  const std::int64_t offset = position * array.strides()[0] * static_cast<std::int64_t>(size_of(array.dtype()));
  return {array.dtype(), Shape(array.shape().begin() + 1, array.shape().end()),
          Strides(array.strides().begin() + 1, array.strides().end()),
          static_cast<const std::byte*>(array.data()) + offset};
}

/// Text for an array or a slice, with its elements padded to `width`. `widest` grows to the width that they need.
struct Printer {
  bool abridged;
  std::size_t width = 0;
  std::size_t widest = 0;
  std::string text = {};

  void print(const Array& array, std::size_t depth) {
    if (array.shape().empty()) {
      const std::string element = format_scalar(array);
      widest = std::max(widest, element.size());
      text += fmt::format("{:>{}}", element, width);
      return;
    }
    const std::int64_t extent = array.shape()[0];
    text += '[';
    for (std::int64_t position = 0; position < extent; ++position) {
      if (position > 0) separate(array.shape().size(), depth);
      if (abridged && position == edge_items && extent > 2 * edge_items) {
        text += "...";
        position = extent - edge_items - 1;
      } else {
        print(slice(array, position), depth + 1);
      }
    }
    text += ']';
  }

  void separate(std::size_t rank, std::size_t depth) {
    const std::size_t column = text.size() - (text.rfind('\n') + 1);
    if (rank == 1 && column + width + 1 < line_width) {
      text += ' ';
    } else {
      text.append(std::max<std::size_t>(rank - 1, 1), '\n').append(depth + 1, ' ');
    }
  }
};

std::string format_elements(const Array& array) {
  if (array.size() == 0) return "[]";
  Printer trial{array.size() > most_unabridged};
  trial.print(array, 0);
  Printer aligned{trial.abridged, trial.widest};
  aligned.print(array, 0);
  return std::move(aligned.text);
}

}  // namespace

std::string format_result(std::string_view name, const Array& array) {
  const std::string shape = array.shape().empty() ? "" : fmt::format("[{}]", fmt::join(array.shape(), ", "));
  const std::string elements = format_elements(array);
  const char gap = elements.find('\n') == std::string::npos ? ' ' : '\n';
  return fmt::format("{}: {}{} ={}{}", name, name_of(array.dtype()), shape, gap, elements);
}

}  // namespace arrayjit::cli
