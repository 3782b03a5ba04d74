// Prints what this machine can do on all of its processors: f32 arithmetic, and reading memory.

#include <algorithm>
#include <array>
#include <chrono>
#include <cstdio>
#include <functional>
#include <thread>
#include <vector>

namespace {

#if defined(__AVX512F__)
constexpr int vector_bytes = 64;
#elif defined(__AVX__)
constexpr int vector_bytes = 32;
#else
constexpr int vector_bytes = 16;
#endif
using Vector = float __attribute__((vector_size(vector_bytes)));

/// Enough independent chains to fill any core's pipelines, and few enough for 16 registers.
constexpr int chains = 12;
constexpr long steps = 20'000'000;
/// Far more than any last-level cache.
constexpr std::size_t streamed_bytes = std::size_t{1} << 30;
/// A core fetches quickest from several places at once.
constexpr std::size_t streams = 4;

volatile float sink = 1;

template <std::size_t Count>
void keep(const std::array<Vector, Count>& totals) {
  for (const Vector& total : totals) sink = total[0];
}

void multiply_and_add(unsigned /*thread*/) {
  std::array<Vector, chains> totals{};
  for (Vector& total : totals) total += sink;
  const Vector factor = Vector{} + sink * 0.0F + 0.5F;
  for (long step = 0; step < steps; ++step) {
#pragma GCC unroll 12
    for (Vector& total : totals) total = total * factor + factor;
  }
  keep(totals);
}

double least_seconds(unsigned threads, const std::function<void(unsigned)>& work) {
  double least = 1e9;
  for (int round = 0; round < 7; ++round) {
    const auto start = std::chrono::steady_clock::now();
    {
      std::vector<std::jthread> running;
      running.reserve(threads);
      for (unsigned thread = 0; thread < threads; ++thread) running.emplace_back(work, thread);
    }
    least = std::min(least, std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count());
  }
  return least;
}

}  // namespace

int main() {
  const unsigned threads = std::thread::hardware_concurrency();
  const std::vector<Vector> memory(streamed_bytes / vector_bytes, Vector{} + 1);
  const std::size_t length = memory.size() / threads / streams;
  const auto read = [&](unsigned thread) {
    std::array<Vector, streams> totals{};
    for (std::size_t at = 0; at < length; ++at) {
#pragma GCC unroll 4
      for (std::size_t stream = 0; stream < streams; ++stream) {
        totals[stream] += memory[(thread * streams + stream) * length + at];
      }
    }
    keep(totals);
  };
  const double operations = 2.0 * vector_bytes / sizeof(float) * chains * steps * threads;
  std::printf("{\"operations_per_second\": %g, \"bytes_per_second\": %g}\n",
              operations / least_seconds(threads, multiply_and_add), streamed_bytes / least_seconds(threads, read));
}
