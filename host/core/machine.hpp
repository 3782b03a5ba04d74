#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>

namespace arrayjit {

/// How many threads this process can keep busy, by its CPU affinity and its cgroup's quota.
int usable_processors();

/// Lets the calling thread also run wherever the main thread may.
void add_main_threads_processors();

/// The tightest CPU quota on this process's cgroup and its ancestors, in processors, rounded up.
/// `root` is where `proc` and `sys` are found.
std::optional<int> cgroup_quota(const std::filesystem::path& root = "/");

/// The most memory that this process could ever fill: the machine's, or less by the limits on its cgroups, plus swap.
std::uint64_t usable_memory(const std::filesystem::path& root = "/");

}  // namespace arrayjit
