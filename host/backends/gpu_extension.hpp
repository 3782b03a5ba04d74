#pragma once

#include <algorithm>
#include <cstring>

#include "arrayjit/gpu.h"
#include "backends/handle.hpp"

namespace arrayjit::backends {

/// Has every slot that this host knows. Those that the plugin lacks are null.
inline aj_gpu gpu_extension(const Handle<aj_instance>& instance) {
  aj_gpu table{};
  if (instance.table->extension == nullptr) return table;
  if (const auto* found = static_cast<const aj_gpu*>(instance.table->extension(instance.get(), AJ_GPU_EXTENSION)))
    std::memcpy(&table, found, std::min(found->size, sizeof table));
  return table;
}

}  // namespace arrayjit::backends
