#pragma once

#include <cstddef>

#include "core/interface.hpp"

namespace arrayjit::stand_in {

/// The limits of a GPU.
struct Hardware {
  unsigned warp;
  unsigned threads;  ///< In a block.
  Dim block;
  Dim grid;
  std::size_t shared_bytes;         ///< For a block.
  std::size_t opt_in_shared_bytes;  ///< For a block of a kernel that asks for more.
  std::size_t parameter_bytes;
  int processors;
  int l2_bytes;
};

/// An A100, and one die of an MI250.
inline constexpr Hardware nvidia{32,    1024, {1024, 1024, 64}, {0x7fffffff, 65535, 65535}, 48 << 10, 163 << 10,
                                 32764, 108,  40 << 20};
inline constexpr Hardware amd{
    64, 1024, {1024, 1024, 1024}, {0x7fffffff, 0x7fffffff, 0x7fffffff}, 64 << 10, 64 << 10, 4096, 104, 8 << 20};

}  // namespace arrayjit::stand_in
