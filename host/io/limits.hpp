#pragma once

#include <fmt/core.h>

#include <cstddef>

#include "arrayjit/error.hpp"

namespace arrayjit {

/// NumPy's own limit. It keeps messages short, and a .npy header within the 16-bit length of version 1.
constexpr std::size_t most_axes_in_a_file = 64;

/// The format's own limit. Parsed, a header takes many times its size.
constexpr std::size_t longest_safetensors_header = 100'000'000;

inline void check_axes_in_a_file(std::size_t axes) {
  if (axes > most_axes_in_a_file) {
    throw Error(fmt::format("an array in a file may have up to {} axes", most_axes_in_a_file));
  }
}

}  // namespace arrayjit
