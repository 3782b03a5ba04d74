#include <doctest/doctest.h>
#include <fmt/format.h>

#include <cmath>
#include <limits>
#include <numeric>
#include <random>

#include "compiler/execute.hpp"
#include "compiler/order/tile.hpp"
#include "compiler/pipeline.hpp"
#include "core/types.hpp"
#include "oracle/scalar.hpp"

namespace arrayjit::testing {
namespace {

using compiler::order::Ordering;

/// Each kind of CPU, one that cannot leave a loop, and the GPUs.
const std::vector<Setting>& sorting_settings() {
  static const std::vector<Setting> all = [] {
    std::vector<Setting> each = quick_settings();
    each.push_back(with_tiny_caches(*each[1].machine, 0, 16, 2));
    each.push_back(with_tiny_caches(quick_machine(), 32, 16, 2));
    each.back().target.breaks = false;
    each.insert(each.end(), gpu_settings().begin(), gpu_settings().end());
    return each;
  }();
  return all;
}

enum class Pattern : std::uint8_t { scattered, awkward, rising, falling, equal };

/// `awkward` values are few, and are those at the ends and in the middle of the type's order.
void arrange(const Array& array, Pattern pattern) {
  constexpr double infinity = std::numeric_limits<double>::infinity();
  constexpr std::array reals{0.0,
                             -0.0,
                             infinity,
                             -infinity,
                             std::numeric_limits<double>::quiet_NaN(),
                             -std::numeric_limits<double>::quiet_NaN(),
                             1e-44,
                             -1e-44,
                             1.5,
                             -3e38};
  const std::int64_t sign = std::int64_t{-1} << (8 * size_of(array.dtype()) - 1);
  const std::array<std::int64_t, 5> integers{0, -1, 1, sign, ~sign};
  std::mt19937_64 random(7);
  for (std::int64_t i = 0; i < array.size(); ++i) {
    const std::int64_t number = pattern == Pattern::rising    ? i
                                : pattern == Pattern::falling ? -i
                                : pattern == Pattern::equal   ? 3
                                                              : static_cast<std::int64_t>(random());
    oracle::Scalar value = oracle::integer(number, DType::i64);
    if (pattern == Pattern::awkward) {
      value = is_float(array.dtype()) ? oracle::real(reals[random() % reals.size()], DType::f64)
                                      : oracle::integer(integers[random() % integers.size()], DType::i64);
    }
    oracle::store(array.writable_data(), i, oracle::cast(value, array.dtype()));
  }
}

/// Of `count` ranks from `first` in each row of `x`. The interpreter would sort again for each of them.
oracle::Arrays ranks_of(const Array& x, std::int64_t first, std::int64_t count) {
  const std::int64_t rows = x.shape()[0];
  const std::int64_t length = x.shape()[1];
  const Array values(x.dtype(), {rows, count});
  const Array positions(DType::i64, {rows, count});
  for (std::int64_t row = 0; row < rows; ++row) {
    const auto element = [&](std::int64_t j) { return oracle::load(x.data(), x.dtype(), row * length + j); };
    std::vector<std::tuple<bool, long double, std::int64_t>> order;
    for (std::int64_t j = 0; j < length; ++j) {
      const long double value = oracle::exact_value(element(j));
      order.emplace_back(std::isnan(value), std::isnan(value) ? 0 : value, j);
    }
    std::ranges::sort(order);
    for (std::int64_t r = 0; r < count; ++r) {
      const std::int64_t j = std::get<2>(order[first + r]);
      oracle::store(values.writable_data(), row * count + r, element(j));
      oracle::store(positions.writable_data(), row * count + r, oracle::integer(j, DType::i64));
    }
  }
  return {{"y", values}, {"at", positions}};
}

struct Ranking {
  std::int64_t rows;
  std::int64_t length;
  std::int64_t first;
  std::int64_t count;
};

void ranks_agree(const Ranking& ranking, const std::string& type, bool has_positions, Pattern pattern,
                 std::span<const Setting> settings = sorting_settings()) {
  const auto [rows, length, first, count] = ranking;
  const auto statement = [&](const char* name, const char* function) {
    return fmt::format("; out {0}; {0}[i, r < {1}] = {2}[j](x[i, j])[{3} + r]", name, ranking.count, function,
                       ranking.first);
  };
  const std::string text = fmt::format("in x: {}[{}, {}]", type, rows, length) + statement("y", "sort") +
                           (has_positions ? statement("at", "argsort") : "");
  const language::Program program = checked(text);
  const oracle::Arrays inputs = whole_inputs(program, 1);
  arrange(inputs.at("x"), pattern);
  oracle::Arrays expected = ranks_of(inputs.at("x"), first, count);
  if (!has_positions) expected.erase("at");
  for (const Setting& setting : settings) {
    INFO("on ", setting.name, ", pattern ", static_cast<int>(pattern), "\n", text);
    CHECK(first_difference(execute(program, setting, inputs), expected) == "");
  }
}

/// With each form of record, and each pattern for one of them.
void ranks_agree(const Ranking& ranking) {
  ranks_agree(ranking, "f32", false, Pattern::awkward);
  ranks_agree(ranking, "f64", true, Pattern::awkward);
  ranks_agree(ranking, "i32", true, Pattern::scattered);
  const auto cpus = std::span(sorting_settings()).first(3);
  for (const Pattern pattern : {Pattern::scattered, Pattern::rising, Pattern::falling, Pattern::equal})
    ranks_agree(ranking, "i64", pattern != Pattern::scattered, pattern, cpus);
}

void sorts_agree(const std::string& text, const std::function<void(oracle::Arrays&)>& adjust = {}) {
  agrees_in(sorting_settings(), text, 0, adjust);
}

void set_integers(const Array& array, const std::vector<std::int64_t>& values) {
  for (std::int64_t i = 0; i < array.size(); ++i)
    oracle::store(array.writable_data(), i, oracle::integer(values.at(i), array.dtype()));
}

const compiler::Target eight_cores{.vector_bytes = 32, .fast_fma = true, .processors = 8};

std::vector<Ordering> orderings_of(const std::string& text, const compiler::Target& target = eight_cores) {
  std::vector<Ordering> orderings;
  const compiler::ScheduledProgram scheduled = compiler::run_pipeline(checked(text), target);
  for (const compiler::Group& group : scheduled.routines[0].plan.groups) {
    if (group.ordering) orderings.push_back(*group.ordering);
  }
  return orderings;
}

TEST_CASE("every type sorts stably, with the zeros equal and NaN last") {
  for (const char* type : {"i32", "i64", "u32", "u64", "f32", "f64"}) {
    for (const bool has_positions : {false, true}) ranks_agree({2, 45, 0, 45}, type, has_positions, Pattern::awkward);
  }
}

TEST_CASE("short rows are sorted, whatever their length") {
  for (const std::int64_t length : {1, 2, 3, 5, 8, 16, 17, 64, 129}) {
    ranks_agree({5, length, 0, length}, "f32", false, Pattern::scattered);
    ranks_agree({5, length, 0, length}, "i64", true, Pattern::awkward);
  }
}

TEST_CASE("the parts of a long row are merged") {
  ranks_agree({1, 2300, 0, 2300});
  ranks_agree({2, 1100, 100, 600}, "f64", true, Pattern::scattered);
}

TEST_CASE("the lowest and the highest few are found") {
  ranks_agree({3, 2100, 0, 10});
  ranks_agree({1, 9000, 2, 40}, "i64", true, Pattern::falling);
  for (const Pattern pattern : {Pattern::awkward, Pattern::falling})
    ranks_agree({1, 40'000, 0, 1200}, "f64", true, pattern, std::span(sorting_settings()).first(1));
  ranks_agree({2, 700, 695, 5}, "f32", false, Pattern::awkward);
  ranks_agree({2, 700, 695, 5}, "f64", true, Pattern::awkward);
}

TEST_CASE("a median is selected") {
  ranks_agree({1, 2500, 1249, 2});
  ranks_agree({20, 300, 150, 1}, "i32", false, Pattern::scattered);
  ranks_agree({1, 4200, 2000, 2}, "f64", true, Pattern::awkward, std::span(gpu_settings()).subspan(1, 1));
}

TEST_CASE("a selection is right when its sample misleads") {
  constexpr std::int64_t count = 2500;
  constexpr auto size = static_cast<std::int64_t>(compiler::order::sample_factor * 50);
  const std::string text = "in x: i32[2500]; out y, z; y = sort[j](x[j])[1250]; z = argsort[j](-i64(x[j]))[1250]";
  sorts_agree(text + "; out w; w = sort[j](sum[k < 5](x[j] * k))[1250]", [](oracle::Arrays& inputs) {
    std::vector<std::int64_t> values(count);
    std::iota(values.begin(), values.end(), 0);
    for (std::int64_t at = 0; at < size; ++at) values[compiler::order::sampled_position(at, size, count)] += count;
    set_integers(inputs.at("x"), values);
  });
}

TEST_CASE("a small window goes through a network") {
  for (const int side : {2, 3, 5}) {
    const std::string text = fmt::format(
        "in x: f32[12, 23]; out y: f32[7, 18]; y[i, j] = sort[w < {0}](x[i + w // {1}, j + w % {1}])[{0} // 2]",
        side * side, side);
    CHECK(orderings_of(text).empty());
    sorts_agree(text, [](oracle::Arrays& inputs) { arrange(inputs.at("x"), Pattern::awkward); });
  }
  sorts_agree("in x: i32[40, 7]; out y; y[i] = argsort[j](x[i, j])[3]");
}

TEST_CASE("limits and ranks may vary") {
  sorts_agree("in x: f32[150]; out y; y[i < 150] = sort[j < i + 1](x[j])[i // 2]");
  sorts_agree("in x: f64[70]; out y; y[i < 60] = argsort[i <= j < 70](x[j])[2]");
  sorts_agree("in x: f32[9]; out y; y[i < 9] = sort[j < i + 1](x[j])[0]");
  const auto starts = [](oracle::Arrays& inputs) { set_integers(inputs.at("s"), {0, 1, 4, 300, 2200, 2207}); };
  const std::string ragged = "in x: f64[2207]; in s: i32[6]; out y; y[i < 5] = ";
  const std::string segment = "sort[s[i] <= j < s[i + 1]](x[j])";
  sorts_agree(ragged + segment + "[(s[i + 1] - s[i]) // 2] + " + segment + "[(s[i + 1] - s[i] - 1) // 2]", starts);
  sorts_agree(ragged + "arg" + segment + "[0]", starts);
  for (const std::int64_t length : {3, 700, 1500}) {
    sorts_agree("in x: f32[1500]; in n: i64; out y; y[r < 3] = argsort[j < n](x[j])[r * (n - 1) // 2]",
                [&](oracle::Arrays& inputs) { set_integers(inputs.at("n"), {length}); });
  }
}

TEST_CASE("sorts nest, and stand in reductions, subscripts and updates") {
  sorts_agree("in x: f32[6, 7]; out y; y = sort[i](sort[j](x[i, j])[3])[2]");
  sorts_agree("in x: f32[30]; out y; y = sort[i](abs(x[i] - sort[j](x[j])[15]))[15]");
  sorts_agree("in x: f32[30]; out y; y = sort[i](x[i])[argsort[j](x[j])[4]]");
  sorts_agree("in x: f32[5, 30]; out y; y[i] = sum[r < 20](sort[j](x[i, j])[r + 5] * r)");
  sorts_agree("in x: f32[30]; out y: i64[30]; y[argsort[j](x[j])[r]] += r");
  sorts_agree("in x: f32[9, 30]; out y: i32[30]; y[argsort[j](x[i, j])[1]] += 1");
  sorts_agree("in x: f32[30]; in w: f32[7]; out y; y[r] = w[i64(sort[j](x[j])[r]) + 3]");
  sorts_agree("inout x: f32[30]; out y; y = sort[j](x[j])[3]; x[r] = -sort[j](x[j])[r]; y += sort[j](x[j])[3]");
}

TEST_CASE("a rank that is out of range touches nothing") {
  for (const std::int64_t rank : {std::int64_t{-5}, std::int64_t{300}, std::int64_t{1} << 62}) {
    const auto set_rank = [&](oracle::Arrays& inputs) { set_integers(inputs.at("k"), {rank}); };
    sorts_agree("in x: f32[300]; in k: i64; out y; y = where(0 <= k and k < 300, x[argsort[j](x[j])[k]], 7)", set_rank);
    const language::Program program =
        checked("in x: f64[300]; in k: i64; out y; y[r < 9] = x[argsort[j](x[j])[k + r]]");
    oracle::Arrays inputs = whole_inputs(program, 1);
    set_rank(inputs);
    for (const Setting& setting : sorting_settings())
      CHECK_THROWS_WITH(execute(program, setting, inputs), doctest::Contains("out of range"));
  }
}

constexpr const char* nearest = R"(; out y, d
    distance[i, j] = sum[k]((p[i, k] - q[j, k]) ** 2)
    y[i, r < 5] = argsort[j](distance[i, j])[r]
    d[i, r < 5] = sort[j](distance[i, j])[r])";

TEST_CASE("the distances of a nearest-neighbour search are not stored, even with a name") {
  sorts_agree(std::string("in p: f32[7, 9]; in q: f32[1100, 9]") + nearest);
  const language::Program large = checked(std::string("in p: f32[20000, 64]; in q: f32[100000, 64]") + nearest);
  const std::int64_t all_distances = std::int64_t{4} * 20000 * 100000;
  CHECK(compiler::lower(large, eight_cores).workspace_bytes < all_distances / 1000);
  CHECK(compiler::lower(large, gpu_settings()[0].target).workspace_bytes < all_distances / 20);
}

TEST_CASE("values are ordered once, and only as far as their ranks need") {
  const std::string start = "in x: f32[1000000]; out y, z; ";
  const auto whole = orderings_of(start + "y[r] = sort[i](x[i])[r]; z[r] = argsort[j](x[j])[r]");
  REQUIRE(whole.size() == 1);
  CHECK(whole[0].parts > 1);

  const auto median = orderings_of(start + "y = sort[i](x[i])[499999]; z = (y + sort[i](x[i])[500000]) / 2");
  REQUIRE(median.size() == 1);
  CHECK(median[0].method == Ordering::Method::select);
  CHECK(median[0].window.count == 2);

  for (const Ordering& few : orderings_of(start + "y = sort[i](x[i])[9]; z = sort[i](2 * x[i])[999990]")) {
    CHECK(few.method == Ordering::Method::stream);
    CHECK(few.window.end == 10);
  }
}

}  // namespace
}  // namespace arrayjit::testing
