#include "runtime/command.hpp"

namespace arrayjit::runtime {

void issue(const Command& command, const Device& device, const backends::Queue* queue) {
  if (const auto* run = std::get_if<RunCommand>(&command)) {
    for (const LaunchList::Launch& launch : run->list->launches) {
      run->list->image->launch(queue, launch.kernel, launch.buffers, run->scalars, launch.groups);
    }
  } else {
    const auto& copy = std::get<CopyCommand>(command);
    device.driver().copy(queue, copy.kind, copy.to.at(), copy.from.at(), copy.from.bytes);
  }
}

}  // namespace arrayjit::runtime
