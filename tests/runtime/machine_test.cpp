#include "core/machine.hpp"

#include <doctest/doctest.h>

#include <sched.h>

#include <thread>

#include "scratch.hpp"

namespace arrayjit {
namespace {

TEST_CASE("the tightest quota of a cgroup and its ancestors counts, rounded up") {
  const Scratch root;
  root.write("proc/self/cgroup", "0::/jobs/one\n");
  root.write("sys/fs/cgroup/jobs/one/cpu.max", "max 100000\n");
  CHECK(cgroup_quota(root.path()) == std::nullopt);
  root.write("sys/fs/cgroup/jobs/cpu.max", "250000 100000\n");
  CHECK(cgroup_quota(root.path()) == 3);
  root.write("sys/fs/cgroup/jobs/one/cpu.max", "5000 100000\n");
  CHECK(cgroup_quota(root.path()) == 1);
}

TEST_CASE("a version 1 quota is found in a container that sees only its own group") {
  const Scratch root;
  root.write("proc/self/cgroup", "5:cpuset:/docker/abc\n4:cpu,cpuacct:/docker/abc\n");
  root.write("sys/fs/cgroup/cpu,cpuacct/cpu.cfs_period_us", "100000\n");
  root.write("sys/fs/cgroup/cpu,cpuacct/cpu.cfs_quota_us", "-1\n");
  CHECK(cgroup_quota(root.path()) == std::nullopt);
  root.write("sys/fs/cgroup/cpu,cpuacct/cpu.cfs_quota_us", "400000\n");
  CHECK(cgroup_quota(root.path()) == 4);
}

TEST_CASE("so is that of a group inside the container's, through the link that each controller has") {
  const Scratch root;
  root.write("proc/self/cgroup", "4:cpuacct,cpu:/docker/abc/job\n");
  root.write("sys/fs/cgroup/cpu,cpuacct/job/cpu.cfs_period_us", "100000\n");
  root.write("sys/fs/cgroup/cpu,cpuacct/job/cpu.cfs_quota_us", "200000\n");
  create_directory_symlink("cpu,cpuacct", root / "sys/fs/cgroup/cpu");
  CHECK(cgroup_quota(root.path()) == 2);
}

TEST_CASE("a system without cgroups has no quota") { CHECK(cgroup_quota(Scratch().path()) == std::nullopt); }

TEST_CASE("the tightest limit on memory counts, in either version") {
  const auto with_limit = [](const std::string& membership, const std::string& file, const std::string& limit) {
    const Scratch root;
    root.write("proc/self/cgroup", membership + ":/jobs/one\n");
    root.write("sys/fs/cgroup/" + file, limit);
    create_directories((root / ("sys/fs/cgroup/" + file)).parent_path() / "one");
    return usable_memory(root.path());
  };
  const std::uint64_t swap = with_limit("0:", "jobs/memory.max", "1") - 1;
  CHECK(with_limit("0:", "jobs/memory.max", "5000") == swap + 5000);
  CHECK(with_limit("4:memory", "memory/jobs/memory.limit_in_bytes", "7000") == swap + 7000);
  CHECK(with_limit("0:", "jobs/memory.max", "max") == usable_memory(Scratch().path()));
}

TEST_CASE("affinity limits the number of processors") {
  int counted = 0;
  std::thread([&] {
    cpu_set_t one;
    CPU_ZERO(&one);
    CPU_SET(sched_getcpu(), &one);
    if (sched_setaffinity(0, sizeof one, &one) == 0) counted = usable_processors();
  }).join();
  CHECK(counted == 1);
}

}  // namespace
}  // namespace arrayjit
