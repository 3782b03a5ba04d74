#pragma once

#include "compiler/gpu/mapping.hpp"

namespace arrayjit::compiler::gpu {

Team team_of(const Mapping& mapping);

/// Emits `body` for the tiles of a mapping that fall to this group, and gives the number of groups to launch.
std::int64_t for_each_tile(Workgroup& group, const Mapping& mapping, const std::function<void(const Layout&)>& body);

}  // namespace arrayjit::compiler::gpu
