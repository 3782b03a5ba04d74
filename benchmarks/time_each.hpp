#pragma once

#include <algorithm>
#include <chrono>
#include <vector>

inline constexpr int rounds = 9;

/// The median over several rounds, in microseconds for each of the `count` things that a round does.
template <typename Round>
double time_each(int count, Round round) {
  std::vector<double> times;
  for (int i = 0; i < rounds; ++i) {
    const auto start = std::chrono::steady_clock::now();
    round(count);
    times.push_back(std::chrono::duration<double, std::micro>(std::chrono::steady_clock::now() - start).count());
  }
  std::sort(times.begin(), times.end());
  return times[rounds / 2] / count;
}
