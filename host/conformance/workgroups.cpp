// What plugin.h requires of the threads in a group, and of atomics.

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <limits>
#include <numeric>

#include "conformance/trial.hpp"
#include "core/types.hpp"

namespace arrayjit::conformance {
namespace {

using ir::Builder;
using ir::Value;

/// The most that the host's schedules ask for.
constexpr int largest_workgroup = 256;

/// The threads of a launch.
struct ThreadGrid {
  static constexpr std::int64_t groups = 3;
  std::int64_t workgroup;

  std::int64_t size() const { return groups * workgroup; }
  static Value thread(Builder& b) { return b.pure(AJ_OP_THREAD, {DType::i64}, {}); }
  /// Which of all the threads this is.
  Value global_id(Builder& b) const { return group(b) * workgroup + thread(b); }
  /// The thread that is as far from the end of its group as this one is from the start.
  std::int64_t opposite(std::int64_t global_id) const {
    return global_id + workgroup - 1 - 2 * (global_id % workgroup);
  }

  /// A trial in which each thread stores one number in buffer 0. Buffer 1 has room for another each.
  Trial reports(const std::string& name, const std::function<Value(Builder&)>& number,
                const std::function<std::int64_t(std::int64_t global_id)>& expected) const {
    return {name, [=, *this](Builder& b) { b.store(buffer(b, 0, DType::i64), global_id(b), number(b)); },
            [=, *this](const Launch& launch) {
              std::vector<std::int64_t> reported(size(), -1);
              std::vector<std::int64_t> spare(size(), -1);
              launch({bytes_of(reported), bytes_of(spare)}, groups, {});
              std::vector<std::int64_t> wanted(size());
              for (std::int64_t i = 0; i < size(); ++i) wanted[i] = expected(i);
              expect_equal("thread", reported, wanted);
            }};
  }
};

Trial number_threads(ThreadGrid grid) {
  return grid.reports(
      "each thread has its number", [](Builder& b) { return group(b) * 1000 + ThreadGrid::thread(b); },
      [=](std::int64_t global_id) { return global_id / grid.workgroup * 1000 + global_id % grid.workgroup; });
}

Trial leave_loop(ThreadGrid grid) {
  const auto build = [=](Builder& b) {
    const Value steps = b.variable(b.index(0));
    b.loop(b.index(0), b.index(2), 1, [&](Value) {
      b.loop(b.index(0), b.index(5), 1, [&](Value i) {
        b.break_if(equal(i, grid.global_id(b) % 7));
        b.set(steps, b.get(steps) + 1);
      });
    });
    return b.get(steps);
  };
  return grid.reports("each thread leaves the innermost loop in its own time", build,
                      [](std::int64_t global_id) { return 2 * std::min<std::int64_t>(global_id % 7, 5); });
}

/// Opposite threads exchange their numbers and add 1: twice through a pair of workgroup buffers, and then through one
/// of the launch's.
Trial exchange_at_barriers(ThreadGrid grid) {
  const auto build = [=](Builder& b) {
    const Value low = b.workgroup_buffer(DType::u8, grid.workgroup + 1);
    const Value high = b.workgroup_buffer(DType::i64, grid.workgroup);
    const Value own = ThreadGrid::thread(b);
    const Value other = grid.workgroup - 1 - own;
    const Value number = b.variable(grid.global_id(b));
    b.loop(b.index(0), b.index(2), 1, [&](Value) {
      b.store(low, own, convert(b.get(number), DType::u8));
      b.store(high, own, b.get(number) & ~0xff);
      b.barrier();
      b.set(number, convert(b.load(low, other, 1), DType::i64) + b.load(high, other, 1) + 1);
      b.barrier();
    });
    const Value global = buffer(b, 1, DType::i64);
    b.store(global, grid.global_id(b), b.get(number));
    b.barrier();
    return b.load(global, group(b) * grid.workgroup + other, 1) + 1;
  };
  return grid.reports("a barrier shows stores to workgroup buffers and to the launch's", build,
                      [=](std::int64_t global_id) { return grid.opposite(global_id) + 3; });
}

/// Each thread draws a ticket from a counter, which passes from all ones to zero on the way.
template <typename T>
Trial draw_tickets(ThreadGrid grid) {
  constexpr DType type = dtype_of<T>();
  const auto build = [=](Builder& b) {
    const Value ticket = b.variable(b.integer({type}, 0));
    // After the first try, each failure is another thread's success.
    b.loop(b.index(0), b.index(grid.size() + 1), 1, [&](Value) {
      const Value guess = b.get(ticket);
      const Value seen = b.effect(AJ_OP_ATOMIC_SWAP_IF, {type}, {buffer(b, 0, type), b.index(1), guess, guess + 1});
      b.break_if(equal(seen, guess));
      b.set(ticket, seen);
    });
    b.store(buffer(b, 1, type), grid.global_id(b), b.get(ticket));
  };
  const auto check = [=](const Launch& launch) {
    using Signed = std::make_signed_t<T>;
    constexpr Signed first = -2;
    std::vector<Signed> counter = {7, first, 7};
    std::vector<Signed> tickets(grid.size());
    launch({bytes_of(counter), bytes_of(tickets)}, ThreadGrid::groups, {});
    expect_equal("counter", std::vector<std::int64_t>(counter.begin(), counter.end()), {7, first + grid.size(), 7});
    std::vector<std::int64_t> sorted(tickets.begin(), tickets.end());
    std::sort(sorted.begin(), sorted.end());
    std::vector<std::int64_t> each_once(grid.size());
    std::iota(each_once.begin(), each_once.end(), first);
    expect_equal("sorted tickets", sorted, each_once);
  };
  return {fmt::format("{} atomic swap", name_of(type)), build, check};
}

/// Every thread adds to one total. The sum must be the same in any order.
template <typename T>
Trial add_atomically(ThreadGrid grid, const char* what, T start, T addend) {
  constexpr DType type = dtype_of<T>();
  const auto build = [=](Builder& b) {
    b.effect(AJ_OP_ATOMIC_ADD, {type}, {buffer(b, 0, type), b.index(1), b.load(buffer(b, 1, type), b.index(0), 1)});
  };
  const auto check = [=](const Launch& launch) {
    std::array<T, 3> totals = {7, start, 7};
    std::array<T, 1> addends = {addend};
    launch({bytes_of(totals), bytes_of(addends)}, ThreadGrid::groups, {});
    const T expected = start + static_cast<T>(grid.size()) * addend;
    expect(totals[1] == expected || (std::isnan(expected) && std::isnan(totals[1])),
           fmt::format("expected {}, got {}", expected, totals[1]));
    expect(totals[0] == 7 && totals[2] == 7, "an element beside the total was changed");
  };
  return {fmt::format("{} atomic add of {}", name_of(type), what), build, check};
}

template <typename T>
void add_float_sums(std::vector<Trial>& trials, ThreadGrid grid, bool has_subnormals) {
  using Limits = std::numeric_limits<T>;
  trials.push_back(add_atomically<T>(grid, "fractions", 1, -0.25));
  trials.push_back(add_atomically<T>(grid, "ones to NaN", Limits::quiet_NaN(), 1));
  if (!has_subnormals) return;
  trials.push_back(add_atomically<T>(grid, "subnormals", 0, Limits::denorm_min()));
  trials.push_back(add_atomically<T>(grid, "normals to a subnormal", Limits::min() / 2, Limits::min()));
}

Trials atomic_trials(ThreadGrid grid, bool adds, bool has_f64, bool has_subnormals) {
  std::vector<Trial> trials = {draw_tickets<std::int32_t>(grid), draw_tickets<std::uint32_t>(grid),
                               draw_tickets<std::int64_t>(grid), draw_tickets<std::uint64_t>(grid)};
  if (adds) {
    trials.push_back(add_atomically<std::int32_t>(grid, "negative numbers", 5, -3));
    trials.push_back(add_atomically<std::uint32_t>(grid, "numbers that wrap", 5, 0x8000'0001));
    trials.push_back(add_atomically<std::int64_t>(grid, "negative numbers", 5, -0x1'0000'0003));
    trials.push_back(add_atomically<std::uint64_t>(grid, "numbers that wrap", 5, 0x8000'0001'8000'0001));
    add_float_sums<float>(trials, grid, has_subnormals);
    if (has_f64) add_float_sums<double>(trials, grid, has_subnormals);
  }
  return {"atomics", trials, static_cast<std::uint32_t>(grid.workgroup)};
}

/// Each thread takes the bits of another, of which the high half differs too.
Trial shuffle_in_subgroups(ThreadGrid grid, int subgroup, DType type) {
  const DType word = size_of(type) == 8 ? DType::i64 : DType::i32;
  const std::int64_t spread = word == DType::i64 ? 0x1'0000'0001 : 0x1'0001;
  const auto build = [=](Builder& b) {
    const Value own = bitcast(convert(grid.global_id(b) * spread, word), type);
    const Value source = convert((ThreadGrid::thread(b) * 5 + 3) % subgroup, DType::i32);
    return convert(bitcast(b.effect(AJ_OP_SUBGROUP_SHUFFLE, {type}, {own, source}), word), DType::i64);
  };
  return grid.reports(fmt::format("{} subgroup shuffle", name_of(type)), build, [=](std::int64_t global_id) {
    return (global_id - global_id % subgroup + (global_id * 5 + 3) % subgroup) * spread;
  });
}

}  // namespace

std::vector<Trials> workgroup_trials(const compiler::WorkgroupLimits& workgroups, bool has_f64, bool has_subnormals) {
  const auto threads = std::bit_floor<std::uint32_t>(std::min(workgroups.threads, largest_workgroup));
  const ThreadGrid grid{threads};
  std::vector<Trials> sets = {{"threads", {number_threads(grid), leave_loop(grid)}, threads},
                              {"barriers", {exchange_at_barriers(grid)}, threads},
                              atomic_trials(grid, workgroups.atomic_add, has_f64, has_subnormals)};
  if (workgroups.subgroup == 0) return sets;
  Trials& shuffles = sets.emplace_back(Trials{"subgroups", {}, threads});
  for (const DType type : {DType::i32, DType::u32, DType::f32, DType::i64, DType::u64, DType::f64}) {
    if (type != DType::f64 || has_f64) shuffles.all.push_back(shuffle_in_subgroups(grid, workgroups.subgroup, type));
  }
  return sets;
}

}  // namespace arrayjit::conformance
