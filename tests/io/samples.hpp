#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "arrayjit/io.hpp"
#include "arrays.hpp"
#include "io/file.hpp"
#include "scratch.hpp"

namespace arrayjit {

/// What most of the sample files hold.
inline Array sample_matrix() { return array_of<float>({0, 1.5, 2, 3, 4, 5}, {2, 3}); }

inline bool is_sample_matrix(const Array& array) {
  return array.shape() == Shape{2, 3} && elements_of(array) == elements_of(sample_matrix());
}

inline std::string raw_bytes(const Array& array) { return std::string(bytes_of(array.dense())); }

inline std::string little_endian(std::uint64_t value, std::size_t bytes) {
  return raw_bytes(array_of<std::uint64_t>({value})).substr(0, bytes);
}

inline Array read_sample(std::string_view name, std::string_view bytes, const ReadOptions& options = {}) {
  return read_array(Scratch().write(name, bytes), options);
}

}  // namespace arrayjit
