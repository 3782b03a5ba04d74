#pragma once

#include <cstdint>

namespace arrayjit::compiler {

constexpr std::int64_t cache_line_bytes = 64;

constexpr std::int64_t divide_up(std::int64_t count, std::int64_t size) {
  return count / size + (count % size == 0 ? 0 : 1);
}

constexpr std::int64_t round_up(std::int64_t count, std::int64_t size) { return divide_up(count, size) * size; }

}  // namespace arrayjit::compiler
