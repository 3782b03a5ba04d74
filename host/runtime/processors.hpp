#pragma once

#include <filesystem>
#include <optional>

namespace arrayjit::runtime {

/// How many threads this process can keep busy, by its CPU affinity and its cgroup's quota.
int usable_processors();

/// The tightest CPU quota on this process's cgroup and its ancestors, in processors, rounded up.
/// `root` is where `proc` and `sys` are found.
std::optional<int> cgroup_quota(const std::filesystem::path& root = "/");

}  // namespace arrayjit::runtime
