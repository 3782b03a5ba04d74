#pragma once

#include <memory>
#include <string_view>

#include "sdk/cpu_plugin.hpp"

namespace arrayjit::sdk {

/// Loads a shared library from its bytes. It works where no folder allows execution, and holds no descriptor.
std::unique_ptr<CpuLibrary> load_library(std::string_view bytes);

}  // namespace arrayjit::sdk
