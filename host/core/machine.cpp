#include "core/machine.hpp"

#include <sched.h>
#include <sys/sysinfo.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <charconv>
#include <cstdint>
#include <fstream>
#include <limits>
#include <string>
#include <thread>
#include <vector>

namespace arrayjit {
namespace {

namespace fs = std::filesystem;

constexpr int no_quota = std::numeric_limits<int>::max();

using Affinity = std::array<cpu_set_t, 8>;  // One holds 1024 processors, and Linux can be built for 8192.

int processors_in_affinity() {
  Affinity sets{};
  if (sched_getaffinity(0, sizeof sets, sets.data()) == 0) return CPU_COUNT_S(sizeof sets, sets.data());
  return static_cast<int>(std::max(1U, std::thread::hardware_concurrency()));
}

/// Zero where the next word is missing or is no number, as "max" is.
std::int64_t next_number(std::istream& file) {
  std::string word;
  file >> word;
  std::int64_t number = 0;
  std::from_chars(word.data(), word.data() + word.size(), number);
  return number;
}

/// Version 2 of cgroups keeps the quota and its period in one file, version 1 in two.
int quota_of_group(const fs::path& group) {
  std::ifstream both(group / "cpu.max");
  std::ifstream quota_alone(group / "cpu.cfs_quota_us");
  std::ifstream period_alone(group / "cpu.cfs_period_us");
  const std::int64_t quota = next_number(both.is_open() ? both : quota_alone);
  const std::int64_t period = next_number(both.is_open() ? both : period_alone);
  if (quota <= 0 || period <= 0) return no_quota;
  return static_cast<int>(std::min<std::int64_t>((quota - 1) / period + 1, no_quota));
}

/// The folders of a group and its ancestors. A container may have its own group at `mount`, and yet be told the whole
/// path of that, whose first names it then cannot see.
std::vector<fs::path> folders_of_group(const fs::path& mount, const fs::path& group) {
  const fs::path names = group.relative_path();
  for (auto first = names.begin(); first != names.end(); ++first) {
    std::vector<fs::path> folders{mount};
    for (auto name = first; name != names.end(); ++name) folders.push_back(folders.back() / *name);
    if (std::error_code absent; is_directory(folders.back(), absent)) return folders;
  }
  return {mount};
}

/// Those of this process, for a controller such as "cpu".
std::vector<fs::path> cgroup_folders(const std::string& controller, const fs::path& root) {
  std::ifstream memberships(root / "proc/self/cgroup");
  std::vector<fs::path> folders;
  std::string number;
  std::string controllers;  // Empty in version 2.
  std::string group;
  while (getline(memberships, number, ':') && getline(memberships, controllers, ':') && getline(memberships, group)) {
    if (!controllers.empty() && ("," + controllers + ",").find("," + controller + ",") == std::string::npos) continue;
    // Controllers that share a mount may be in another order in its name, and each then has a link to it.
    fs::path mount = root / "sys/fs/cgroup" / controllers;
    if (std::error_code absent; !is_directory(mount, absent)) mount.replace_filename(controller);
    for (fs::path& folder : folders_of_group(mount, group)) folders.push_back(std::move(folder));
  }
  return folders;
}

}  // namespace

std::optional<int> cgroup_quota(const fs::path& root) {
  int tightest = no_quota;
  for (const fs::path& group : cgroup_folders("cpu", root)) tightest = std::min(tightest, quota_of_group(group));
  return tightest == no_quota ? std::nullopt : std::optional(tightest);
}

std::uint64_t usable_memory(const fs::path& root) {
  struct sysinfo machine {};
  if (sysinfo(&machine) != 0) return std::numeric_limits<std::uint64_t>::max();
  std::uint64_t tightest = std::uint64_t{machine.totalram} * machine.mem_unit;
  for (const fs::path& group : cgroup_folders("memory", root)) {
    for (const char* name : {"memory.max", "memory.limit_in_bytes"}) {  // In versions 2 and 1.
      std::ifstream file(group / name);
      if (const std::int64_t limit = next_number(file); limit > 0) tightest = std::min<std::uint64_t>(tightest, limit);
    }
  }
  return tightest + std::uint64_t{machine.totalswap} * machine.mem_unit;
}

void add_main_threads_processors() {
  Affinity own{};
  Affinity main{};
  if (sched_getaffinity(0, sizeof own, own.data()) != 0) return;
  if (sched_getaffinity(getpid(), sizeof main, main.data()) != 0) return;
  CPU_OR_S(sizeof own, own.data(), own.data(), main.data());
  sched_setaffinity(0, sizeof own, own.data());
}

int usable_processors() {
  static std::atomic<int> quota = 0;  // Reading it takes as long as compiling a small function.
  if (quota == 0) quota = cgroup_quota().value_or(no_quota);
  return std::min(processors_in_affinity(), quota.load());
}

}  // namespace arrayjit
