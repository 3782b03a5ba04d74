#include "runtime/threads/thread_pool.hpp"

#include <doctest/doctest.h>

#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstdlib>
#include <cstring>
#include <mutex>
#include <set>
#include <thread>
#include <vector>

#include "arrayjit/error.hpp"
#include "arrayjit/interruption.hpp"

namespace arrayjit::runtime {
namespace {

template <typename Body>
void for_ranges(int threads, std::int64_t count, std::uint64_t scratch_bytes, Body body) {
  const auto task = [](void* closure, std::int64_t begin, std::int64_t end, void* scratch) {
    (*static_cast<Body*>(closure))(begin, end, scratch);
  };
  parallel_for(threads, count, scratch_bytes, task, &body);
}

/// The counts are plain, so that a sanitizer sees whether the pool orders a job's work before its return.
bool covers_each_group_once(int threads, std::int64_t count) {
  std::vector<int> visits(count);
  for_ranges(threads, count, 0, [&](std::int64_t begin, std::int64_t end, void*) {
    for (std::int64_t group = begin; group < end; ++group) ++visits.at(group);
  });
  return std::count(visits.begin(), visits.end(), 1) == count;
}

/// Gives up in the end, so that a pool that sends too few threads fails the test instead of hanging it.
bool all_arrive(std::atomic<int>& arrived, int expected) {
  ++arrived;
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(30);
  while (arrived < expected && std::chrono::steady_clock::now() < deadline) std::this_thread::yield();
  return arrived >= expected;
}

bool runs_at_once(int threads) {
  std::atomic<int> arrived = 0;
  std::atomic<int> met = 0;
  for_ranges(threads, threads, 0, [&](std::int64_t, std::int64_t, void*) { met += all_arrive(arrived, threads); });
  return met == threads;
}

TEST_CASE("every group runs once, whatever the counts of groups and threads") {
  for (const int threads : {1, 2, 5}) {
    for (const std::int64_t count : {0, 1, 2, 3, 100, 100'003}) CHECK(covers_each_group_once(threads, count));
  }
}

TEST_CASE("workers join a job, whether they were spinning or asleep") {
  CHECK(runs_at_once(4));
  CHECK(runs_at_once(4));
  std::this_thread::sleep_for(std::chrono::milliseconds(20));
  CHECK(runs_at_once(3));
  CHECK(runs_at_once(4));
}

TEST_CASE("a job uses no more threads than it asks for, though the pool has more") {
  REQUIRE(runs_at_once(6));
  std::mutex mutex;
  std::set<std::thread::id> seen;
  for_ranges(2, 200, 0, [&](std::int64_t, std::int64_t, void*) {
    std::this_thread::sleep_for(std::chrono::microseconds(50));
    const std::lock_guard lock(mutex);
    seen.insert(std::this_thread::get_id());
  });
  CHECK(seen.size() <= 2);
}

TEST_CASE("one group runs on the caller's thread") {
  std::thread::id runner;
  for_ranges(8, 1, 0, [&](std::int64_t, std::int64_t, void*) { runner = std::this_thread::get_id(); });
  CHECK(runner == std::this_thread::get_id());
}

TEST_CASE("a slow group does not hold up those after it") {
  std::atomic<int> arrived = 0;
  bool others_finished = false;
  for_ranges(2, 50, 0, [&](std::int64_t begin, std::int64_t, void*) {
    if (begin == 0) {
      others_finished = all_arrive(arrived, 50);
    } else {
      ++arrived;
    }
  });
  CHECK(others_finished);
}

TEST_CASE("each thread has aligned scratch of its own") {
  constexpr std::size_t bytes = 100'000;
  std::atomic<int> arrived = 0;
  std::atomic<int> intact = 0;
  for_ranges(3, 3, bytes, [&](std::int64_t group, std::int64_t, void* scratch) {
    auto* const memory = static_cast<char*>(std::memset(scratch, static_cast<int>(group), bytes));
    intact += all_arrive(arrived, 3) && std::count(memory, memory + bytes, group) == bytes &&
              reinterpret_cast<std::uintptr_t>(scratch) % 64 == 0;
  });
  CHECK(intact == 3);
}

TEST_CASE("scratch that cannot be had is an error, and the pool goes on") {
  CHECK_THROWS_AS(for_ranges(2, 2, std::uint64_t{1} << 60, [](std::int64_t, std::int64_t, void*) {}), Error);
  CHECK(runs_at_once(2));
}

TEST_CASE("an interrupted job stops between groups, and leaves none running") {
  for (const int threads : {1, 3}) {
    std::atomic<int> running = 0;
    int askings = 0;
    const auto endless = [&](std::int64_t, std::int64_t, void*) {
      ++running;
      std::this_thread::sleep_for(std::chrono::milliseconds(1));
      --running;
    };
    {
      const internal::Interruption on_the_second_asking([&] { return ++askings == 2; });
      CHECK_THROWS_WITH(for_ranges(threads, std::int64_t{1} << 40, 0, endless), "the work was interrupted");
    }
    CHECK(running == 0);
    CHECK(askings == 2);
    CHECK(runs_at_once(3));
  }
}

TEST_CASE("callers on several threads share the pool") {
  std::atomic<int> wrong = 0;
  std::vector<std::thread> callers(4);
  for (std::thread& caller : callers) {
    caller = std::thread([&] {
      for (int round = 0; round < 300; ++round) wrong += !covers_each_group_once(3, round);
    });
  }
  for (std::thread& caller : callers) caller.join();
  CHECK(wrong == 0);
}

TEST_CASE("the child of a fork gets workers of its own, even as it exits") {
  REQUIRE(runs_at_once(3));
  const pid_t child = fork();
  if (child == 0) {
    (void)std::atexit([] { _exit(runs_at_once(3) ? 0 : 1); });
    std::exit(2);
  }
  int status = -1;
  waitpid(child, &status, 0);
  CHECK(status == 0);
}

}  // namespace
}  // namespace arrayjit::runtime
