#include "runtime/processors.hpp"

#include <sched.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cstdint>
#include <fstream>
#include <limits>
#include <string>
#include <thread>

namespace arrayjit::runtime {
namespace {

namespace fs = std::filesystem;

constexpr int no_quota = std::numeric_limits<int>::max();

int processors_in_affinity() {
  std::array<cpu_set_t, 8> sets{};  // One holds 1024 processors, and Linux can be built for 8192.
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

/// A container may see its own group at `mount`, and then none of the folders that `group` names.
int quota_along(fs::path mount, const fs::path& group) {
  int tightest = quota_of_group(mount);
  for (const fs::path& folder : group.relative_path()) tightest = std::min(tightest, quota_of_group(mount /= folder));
  return tightest;
}

}  // namespace

std::optional<int> cgroup_quota(const fs::path& root) {
  std::ifstream memberships(root / "proc/self/cgroup");
  int tightest = no_quota;
  std::string number;
  std::string controllers;  // Empty in version 2.
  std::string group;
  while (getline(memberships, number, ':') && getline(memberships, controllers, ':') && getline(memberships, group)) {
    if (controllers.empty() || ("," + controllers + ",").find(",cpu,") != std::string::npos) {
      tightest = std::min(tightest, quota_along(root / "sys/fs/cgroup" / controllers, group));
    }
  }
  return tightest == no_quota ? std::nullopt : std::optional(tightest);
}

int usable_processors() { return std::min(processors_in_affinity(), cgroup_quota().value_or(no_quota)); }

}  // namespace arrayjit::runtime
