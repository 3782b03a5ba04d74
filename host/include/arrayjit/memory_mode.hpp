#pragma once

#include <cstdint>

namespace arrayjit {

/// Where an array lives.
enum class MemoryMode : std::uint8_t {
  virtual_array,  ///< Nowhere: its formula is inlined.
  local,          ///< For one run of one routine.
  on_device,      ///< In a context.
  hosted          ///< In a context, and mirrored on the host after each command that writes it.
};

}  // namespace arrayjit
