#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "sdk/kernel.hpp"

/// How legalized kernels pass from the plugin to arrayjit-gccjit: each of their vectors as a length and its bytes.
namespace arrayjit::gccjit {

inline std::string serialize(const sdk::Body& body) {
  std::string bytes;
  const auto write = [&](const auto& elements) {
    const std::size_t length = elements.size() * sizeof elements[0];
    bytes.append(reinterpret_cast<const char*>(&length), sizeof length);
    bytes.append(reinterpret_cast<const char*>(elements.data()), length);
  };
  write(body.instructions);
  write(body.lane_table);
  return bytes;
}

/// Takes one kernel from the front of `bytes`.
inline sdk::Body deserialize(std::string_view& bytes) {
  const auto take = [&](void* to, std::size_t length) {
    bytes.copy(static_cast<char*>(to), length);
    bytes = bytes.substr(length);
  };
  const auto read = [&](auto& elements) {
    std::size_t length = 0;
    take(&length, sizeof length);
    elements.resize(length / sizeof elements[0]);
    take(elements.data(), length);
  };
  sdk::Body body;
  read(body.instructions);
  read(body.lane_table);
  return body;
}

}  // namespace arrayjit::gccjit
