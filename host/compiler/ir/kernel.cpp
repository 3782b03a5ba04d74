#include "compiler/ir/kernel.hpp"

#include <array>
#include <span>
#include <type_traits>

namespace arrayjit::ir {

std::string Kernel::behaviour() const {
  static_assert(std::has_unique_object_representations_v<aj_instruction>);
  const std::array<std::uint64_t, 5> sizes{instructions.size(), buffer_count, scalar_count, scratch_bytes, workgroup};
  std::string bytes;
  for (const auto part : {std::as_bytes(std::span<const std::uint64_t>(sizes)), std::as_bytes(std::span(instructions)),
                          std::as_bytes(std::span(lane_table))}) {
    bytes.append(reinterpret_cast<const char*>(part.data()), part.size());
  }
  return bytes;
}

}  // namespace arrayjit::ir
