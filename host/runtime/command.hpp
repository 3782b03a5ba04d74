#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <variant>
#include <vector>

#include "runtime/device.hpp"

namespace arrayjit::runtime {

/// A routine's launches, with their buffers worked out ahead so that a run has only to issue them.
struct LaunchList {
  struct Launch {
    std::uint32_t kernel;
    std::vector<aj_buffer> buffers;
    std::int64_t groups;
  };

  std::shared_ptr<const backends::Image> image;
  std::vector<Launch> launches = {};
  std::vector<Buffer> held = {};  ///< All that the launches point into.
};

struct RunCommand {
  std::shared_ptr<const LaunchList> list;
  std::span<const std::int64_t> scalars;  ///< Valid only while the command is being submitted.
};

/// Copies the whole of `from`.
struct CopyCommand {
  aj_copy_kind kind;
  Buffer to;
  Buffer from;
};

/// Work for a device. It holds the memory and code that it uses, so it must be kept until the work is finished.
using Command = std::variant<RunCommand, CopyCommand>;

/// Hands the work to the plugin: into `queue`, or if that is null, to be finished on return. Allocates nothing.
void issue(const Command& command, const Device& device, const backends::Queue* queue);

}  // namespace arrayjit::runtime
