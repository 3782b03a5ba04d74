// Two ranks run this together, and so go through the same cases in the same order.
#include <doctest/doctest.h>

#include <cfenv>
#include <cmath>
#include <complex>
#include <future>
#include <limits>
#include <numeric>
#include <string_view>

#include "api/fixtures.hpp"
#include "arrayjit/mpi.hpp"
#include "run_tests.hpp"

/// Gives any MPI the fault of MPICH 4.0, which compares unsigned integers as signed.
// NOLINTNEXTLINE(readability-identifier-naming, readability-inconsistent-declaration-parameter-name): it is MPI's.
[[gnu::visibility("default")]] int MPI_Allreduce(const void* from, void* to, int count, MPI_Datatype type,
                                                 MPI_Op operation, MPI_Comm communicator) {
  if (type == MPI_UINT32_T) type = MPI_INT32_T;
  if (type == MPI_UINT64_T) type = MPI_INT64_T;
  return PMPI_Allreduce(from, to, count, type, operation, communicator);
}

namespace arrayjit {
namespace {

using Values = std::vector<std::int64_t>;

std::int64_t own_rank() {
  int rank = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  return rank;
}

Context context_on(const std::string& backend) { return Context(Backend(on(backend)).device().make_stream()); }

Context holding(const Array& x) { return context_on("tcc").with("x", x); }

Values x_of(const Context& context) { return elements_of<std::int64_t>(context.to_host("x")); }

TEST_CASE("collectives come between the routines around them, on every kind of backend") {
  for (const std::string name : every_kind_of_backend) {
    INFO(name);
    const Backend backend(on(name));
    const Module module = backend.compile("inout x: i64[3]; index k < 9\nx[i] = 2 * x[i] + k + i");
    const Context context = Context(backend.device().make_stream()).with("x", Array(DType::i64, {3}));
    const Routine step = module.link(context).routines.at("main");

    step.run({own_rank()});  // 0 1 2 and 1 2 3
    mpi::all_reduce(context, {"x"});
    step.run({5 * own_rank()});  // 2 7 12 and 7 12 17
    mpi::broadcast(context, {"x"}, 1);
    step.run({own_rank()});
    CHECK(x_of(context) == (own_rank() == 0 ? Values{14, 25, 36} : Values{15, 26, 37}));
  }
}

TEST_CASE("each reduction works on each type of 32 or 64 bits") {
  using enum DType;
  using enum mpi::Reduction;
  for (const DType type : {i32, i64, u32, u64, f32, f64}) {
    for (const auto& [reduction, expected] :
         {std::pair{sum, Values{4, 13}}, {min, {1, 5}}, {max, {3, 8}}, {prod, {3, 40}}}) {
      const Context context = holding(convert(array_of(own_rank() == 0 ? Values{1, 8} : Values{3, 5}), type));
      mpi::all_reduce(context, {"x"}, reduction);
      CHECK(elements_of<std::int64_t>(convert(context.to_host("x"), i64)) == expected);
    }
  }
}

TEST_CASE_TEMPLATE("complex numbers have sums and products, but no order", Complex, std::complex<float>,
                   std::complex<double>) {
  using enum mpi::Reduction;
  const auto reduced_by = [](mpi::Reduction reduction) {
    const Context context = holding(array_of<Complex>({own_rank() == 0 ? Complex(1, 2) : Complex(3, -1), {0, 1}}));
    mpi::all_reduce(context, {"x"}, reduction);
    return elements_of<Complex>(context.to_host("x"));
  };
  CHECK(reduced_by(sum) == std::vector<Complex>{{4, 1}, {0, 2}});
  CHECK(reduced_by(prod) == std::vector<Complex>{{5, 5}, -1});
  CHECK_REFUSED(reduced_by(min), "complex numbers have no min or max");
  CHECK_REFUSED(reduced_by(max), "complex numbers have no min or max");
}

/// The reduction of `a` on one rank and `b` on the other, which must be the same both ways round.
template <typename Number>
Number reduced(mpi::Reduction reduction, Number a, Number b) {
  const Context context = holding(array_of(own_rank() == 0 ? std::vector{a, b} : std::vector{b, a}));
  mpi::all_reduce(context, {"x"}, reduction);
  const std::vector<Number> both = elements_of<Number>(context.to_host("x"));
  CHECK((both[0] == both[1] || (std::isnan(both[0]) && std::isnan(both[1]))));
  return both[0];
}

TEST_CASE_TEMPLATE("min and max order all the values of a type", Number, std::int32_t, std::int64_t, std::uint32_t,
                   std::uint64_t, float, double) {
  using Limits = std::numeric_limits<Number>;
  std::vector<Number> rising = {Limits::lowest(),      Limits::lowest() / 2, 0, Limits::denorm_min(), 1,
                                Limits::max() / 2 + 1, Limits::max()};
  if constexpr (Limits::has_infinity) {
    rising.insert(rising.begin(), -Limits::infinity());
    rising.push_back(Limits::infinity());
  }
  for (std::size_t high = 1; high < rising.size(); ++high) {
    for (const Number low : {rising[0], rising[high - 1]}) {
      CHECK(reduced(mpi::Reduction::min, low, rising[high]) == low);
      CHECK(reduced(mpi::Reduction::max, low, rising[high]) == rising[high]);
    }
  }
}

TEST_CASE_TEMPLATE("min and max pass on a NaN of either sign", Real, float, double) {
  using Limits = std::numeric_limits<Real>;
  for (const mpi::Reduction reduction : {mpi::Reduction::min, mpi::Reduction::max}) {
    for (const Real nan : {Limits::quiet_NaN(), -Limits::quiet_NaN()}) {
      for (const Real other : {-Limits::infinity(), Real{1}, Limits::infinity()}) {
        CHECK(std::isnan(reduced(reduction, nan, other)));
      }
    }
  }
}

TEST_CASE("integer sums wrap, and float sums round to nearest whatever the caller's mode") {
  using enum mpi::Reduction;
  CHECK(reduced(sum, 0xffff'ffffU, 3U) == 2U);
  CHECK(reduced(sum, 0x7fff'ffffU, 3U) == 0x8000'0002U);
  std::fesetround(FE_UPWARD);
  CHECK(reduced(sum, 1.0F, 1e-20F) == 1.0F);
  CHECK(std::fegetround() == FE_UPWARD);
  std::fesetround(FE_TONEAREST);
}

TEST_CASE("several arrays go together, be they empty, scalar or larger than one message") {
  Values large(3'000'001);
  std::iota(large.begin(), large.end(), own_rank());
  const Context context =
      holding(view_of(large)).with("empty", Array(DType::f32, {0, 2})).with("scalar", Argument(own_rank() + 1).array());
  mpi::all_reduce(context, {"empty", "x", "scalar"});
  CHECK(elements_of<std::int64_t>(context.to_host("scalar")) == Values{3});
  std::int64_t odd = -1;
  CHECK(std::all_of(large.begin(), large.end(), [&](std::int64_t value) { return value == (odd += 2); }));
}

TEST_CASE("a broadcast takes any type, and its root's array may be read-only") {
  const std::array<std::uint8_t, 2> bytes{7, 9};
  const Context context = holding(own_rank() == 0 ? view(bytes.data(), {2}) : Array(DType::u8, {2}));
  mpi::broadcast(context, {"x"});
  CHECK(elements_of<std::uint8_t>(context.to_host("x")) == std::vector<std::uint8_t>{7, 9});
  CHECK_REFUSED(mpi::broadcast(context, {"x"}, 1), "rank 0 cannot take part: 'x' is read-only");
  CHECK_REFUSED(mpi::broadcast(context, {"x"}, 2), "the root is 2, but the ranks are 0 to 1");
  CHECK_REFUSED(mpi::all_reduce(holding(Array(DType::f16, {2})), {"x"}),
                "'x' is f16, and only types of 32 bits or more");
}

TEST_CASE("a collective keeps to its communicator") {
  const Context context = holding(array_of(Values{own_rank() + 1}));
  mpi::all_reduce(context, {"x"}, mpi::Reduction::sum, MPI_COMM_SELF);
  CHECK(x_of(context) == Values{own_rank() + 1});
  CHECK_REFUSED(mpi::broadcast(context, {"x"}, 0, MPI_COMM_NULL), "MPI_COMM_NULL");
}

TEST_CASE("ranks that disagree are all told how, and can go on") {
  const Context context = holding(array_of(Values{1, 2})).with("uneven", Array(DType::f32, {2 + own_rank()}));
  CHECK_REFUSED(mpi::all_reduce(context, {"uneven"}),
                "rank 0 asks to take the sum of 'uneven' (f32[2]), but rank 1 to take the sum of 'uneven' (f32[3])");
  CHECK_REFUSED(mpi::broadcast(context, {"x"}, static_cast<int>(own_rank())), "but rank 1 to broadcast from rank 1");
  CHECK_REFUSED(own_rank() == 0 ? mpi::broadcast(context, {"x"}) : mpi::all_reduce(context, {"x"}), "disagree");
  CHECK_REFUSED(mpi::all_reduce(context, {"x", own_rank() == 0 ? "uneven" : "absent"}),
                "rank 1 cannot take part: the context has no array 'absent'");
  mpi::all_reduce(context, {"x"});
  CHECK(x_of(context) == Values{2, 4});
}

TEST_CASE("the failure of one rank's stream reaches every rank") {
  const Context context = context_on("multicore_tcc").with("x", array_of(Values{1}));
  std::promise<void> submitted;
  context.stream().host_task([&] {
    submitted.get_future().wait();
    if (own_rank() == 1) throw Error("mishap");
  });
  submitted.set_value();
  CHECK_REFUSED(mpi::broadcast(context, {"x"}), "rank 1 cannot take part: mishap");
  context.stream().clear_error();
}

TEST_CASE("so does one that is no std::exception") {
  struct Strange {};
  const Context context = context_on("multicore_tcc").with("x", array_of(Values{1}));
  std::promise<void> submitted;
  context.stream().host_task([&] {
    submitted.get_future().wait();
    if (own_rank() == 1) throw Strange{};
  });
  submitted.set_value();
  CHECK_REFUSED(mpi::broadcast(context, {"x"}), "rank 1 cannot take part");
  context.stream().clear_error();
}

TEST_CASE("a thread that MPI's level does not allow is refused") {
  const Context context = holding(array_of(Values{1}));
  CHECK_REFUSED(std::async(std::launch::async, [&] { mpi::all_reduce(context, {"x"}); }).get(),
                "MPI_THREAD_SERIALIZED");
}

TEST_CASE("MPI must be running, at a level that allows threads" * doctest::test_suite("single thread")) {
  const Context context = holding(array_of(Values{1}));
  CHECK_REFUSED(mpi::all_reduce(context, {"x"}), "call MPI_Init_thread first");
  MPI_Init(nullptr, nullptr);
  CHECK_REFUSED(mpi::all_reduce(context, {"x"}), "MPI_THREAD_FUNNELED");
  MPI_Finalize();
  CHECK_REFUSED(mpi::all_reduce(context, {"x"}), "MPI_Finalize has been called");
}

}  // namespace
}  // namespace arrayjit

int main(int argc, char** argv) {
  // A process starts MPI only once, and that suite does so itself.
  const bool starts_mpi = argc < 2 || std::string_view(argv[1]) != "--test-suite=single thread";
  int level = 0;
  if (starts_mpi) MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &level);
  const int status = arrayjit::testing::run_tests(argc, argv);
  if (starts_mpi) MPI_Finalize();
  return status;
}
