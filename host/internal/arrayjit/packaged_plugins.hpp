#pragma once

#include <string>
#include <vector>

#include "arrayjit/export.hpp"

namespace arrayjit::internal {

/// Folders of drop-ins that a package manager installed. From now on, each config has them as if they came first in
/// $ARRAYJIT_PLUGIN_PATH. Setting that instead would pass them on to child processes, which may have other packages.
ARRAYJIT_API void set_packaged_plugins(std::vector<std::string> folders);

}  // namespace arrayjit::internal
