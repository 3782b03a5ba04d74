#pragma once

#include <cstdint>
#include <optional>

namespace arrayjit::compiler {

constexpr std::int64_t cache_line_bytes = 64;

constexpr std::int64_t divide_up(std::int64_t count, std::int64_t size) {
  return count / size + (count % size == 0 ? 0 : 1);
}

constexpr std::int64_t round_up(std::int64_t count, std::int64_t size) { return divide_up(count, size) * size; }

/// How many strips of one less than `size` make up `length` with others of `size`, if the fewest strips can.
constexpr std::optional<std::int64_t> shorter_strips(std::int64_t length, int size) {
  const std::int64_t shorter = round_up(length, size) - length;
  return shorter <= divide_up(length, size) ? std::optional(shorter) : std::nullopt;
}

}  // namespace arrayjit::compiler
