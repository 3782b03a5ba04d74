#include <cfenv>

#include "api/streams/rig.hpp"

namespace arrayjit {
namespace {

/// Rounds down, and on x86 also flushes subnormals, as audio code does.
class OddFloatMode {
public:
  OddFloatMode() {
    std::fegetenv(&before_);
    std::fesetround(FE_DOWNWARD);
#ifdef __x86_64__
    __builtin_ia32_ldmxcsr(__builtin_ia32_stmxcsr() | flush_inputs_and_results);
#endif
  }
  OddFloatMode(const OddFloatMode&) = delete;
  OddFloatMode& operator=(const OddFloatMode&) = delete;
  ~OddFloatMode() { std::fesetenv(&before_); }

private:
  static constexpr unsigned flush_inputs_and_results = 0x8040;
  std::fenv_t before_{};
};

/// The constant rounds up as it is folded and narrowed, and so does the quotient.
constexpr const char* thirds = "in x: f32[N]; out y, z; y[i] = x[i] / 3; z = f32(1 / 10)";

TEST_CASE("results do not depend on the caller's floating-point mode, which is left as it was") {
  constexpr std::int64_t size = 1 << 19;  // Enough for the pool.
  Floats x(size, 1);
  Floats expected(size, 1.0F / 3);
  for (std::int64_t i = 0; i < size; i += 1024) {
    x[i] = 3 * 0x1p-140F;
    expected[i] = 0x1p-140F;
  }
  for (const std::string scheduler : schedulers) {
    CAPTURE(scheduler);
    Options options = on(scheduler + "_tcc");
    options.threads = 24;  // More than other tests use, so that some of the pool's workers start in the odd mode.
    const Function function = jit(thirds, options);
    const Backend backend(options);
    const Module module = backend.compile(thirds, {.arguments = {{"N", size}}});
    std::vector<Results> all;
    {
      const OddFloatMode odd;
      const Linked linked = module.link(Context(backend.device().make_stream()).with("x", view_of(x)));
      linked.routines.at("main").run();
      all.push_back({{"y", linked.context.to_host("y")}, {"z", linked.context.to_host("z")}});
      all.push_back(function({{"x", view_of(x)}}));
      CHECK(std::fegetround() == FE_DOWNWARD);
    }
    all.push_back(function({{"x", view_of(x)}}));
    for (const Results& results : all) {
      CHECK((elements_of<float>(results.at("y")) == expected));
      CHECK(elements_of<float>(results.at("z")) == Floats{0.1F});
    }
  }
}

TEST_CASE("nor do conversions") {
  const Array wide = array_of<double>({0.1, 0x1p-140});
  const Array narrow = [&] {
    const OddFloatMode odd;
    return convert(wide, DType::f32);
  }();
  CHECK(elements_of<float>(narrow) == Floats{0.1F, 0x1p-140F});
}

}  // namespace
}  // namespace arrayjit
