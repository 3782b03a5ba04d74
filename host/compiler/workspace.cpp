#include "compiler/workspace.hpp"

#include <fmt/format.h>

#include "compiler/arithmetic.hpp"
#include "core/types.hpp"

namespace arrayjit::compiler {
namespace {

/// More than any address space holds, and far enough from overflow for offsets to be added freely.
constexpr double most_array_bytes = 0x1p48;

std::int64_t padded_bytes(const language::ArrayDecl& array) {
  auto bytes = static_cast<double>(size_of(array.type));
  for (const std::int64_t size : array.shape) bytes *= static_cast<double>(size);
  if (bytes > most_array_bytes) {
    throw Error(
        fmt::format("the intermediate {} is {}, too large to store", array.name, describe(array.type, array.shape)));
  }
  return round_up(std::max<std::int64_t>(array.bytes(), 1), cache_line_bytes);
}

}  // namespace

Workspace lay_out_workspace(const Program& program, std::span<const EmittedKernel> kernels,
                            std::span<const KernelSpan> loops, std::span<const ArrayId> read_by_host) {
  std::vector<std::vector<ArrayId>> users(kernels.size() + 1);
  for (std::size_t at = 0; at < kernels.size(); ++at) users[at] = kernels[at].buffers;
  for (const ArrayId array : read_by_host) {
    users.front().push_back(array);
    users.back().push_back(array);
  }
  for (const auto& [first, end] : loops) {
    for (std::size_t at = first; at < end; ++at) {
      for (const ArrayId array : kernels[at].buffers) {
        if (program.arrays[array].role != Role::carried) continue;
        users[first].push_back(array);
        users[end - 1].push_back(array);
      }
    }
  }
  std::map<ArrayId, const std::vector<ArrayId>*> last_user;
  for (const std::vector<ArrayId>& arrays : users) {
    for (const ArrayId array : arrays) last_user[array] = &arrays;
  }

  Workspace workspace;
  std::map<std::int64_t, std::int64_t> occupied;  // From each live array's start to its end.
  for (const std::vector<ArrayId>& arrays : users) {
    for (const ArrayId array : arrays) {
      if (!program.arrays[array].is_intermediate() || workspace.offsets.contains(array)) continue;
      const std::int64_t bytes = padded_bytes(program.arrays[array]);
      std::int64_t offset = 0;
      for (const auto& [start, end] : occupied) {
        if (offset + bytes <= start) break;
        offset = end;
      }
      workspace.offsets[array] = offset;
      occupied[offset] = offset + bytes;
      workspace.bytes = std::max(workspace.bytes, offset + bytes);
    }
    for (const ArrayId array : arrays) {
      if (last_user[array] == &arrays && workspace.offsets.contains(array)) occupied.erase(workspace.offsets[array]);
    }
  }
  return workspace;
}

}  // namespace arrayjit::compiler
