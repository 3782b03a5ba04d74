#include "api/streams/rig.hpp"
#include "arrayjit/internal.hpp"

namespace arrayjit {
namespace {

constexpr const char* counting = "out y: i64[4]\ny[i] = i";

Options compiling_for(const std::string& architecture, const std::string& backend = "") {
  Options options = on(backend);
  options.architecture = architecture;
  return options;
}

TEST_CASE("compiling for an architecture needs no device, and a backend that has none is never replaced") {
  Controls& controls = controls_of("discrete");
  controls.has_no_driver = true;
  CHECK_REFUSED(jit(counting, on("discrete")), "there is no driver");
  const Function function = jit(counting, compiling_for(deferring_architecture, "discrete"));
  CHECK_NOTHROW(function.compile());
  CHECK(has(function.explain(), "y"));
  CHECK_REFUSED(function(), "there is no driver");
  controls.has_no_driver = false;
  CHECK_REFUSED(function(), "the module was compiled for future, but device 0 is");
}

TEST_CASE("an architecture finds the plugin that knows it, unless a backend is named") {
  CHECK(jit(counting, compiling_for(deferring_architecture)).backend() == "native_queued");
  CHECK_REFUSED(jit(counting, compiling_for(deferring_architecture, "tcc")), "future");
}

TEST_CASE("what a device lacks is listed, and a backend that flushes subnormals says so as it starts") {
  const auto details = [] {
    for (const internal::PluginReport& plugin : internal::report_plugins(on(""))) {
      if (plugin.status.name == "discrete") return plugin.details.at(0);
    }
    throw Error("the plugin is not listed");
  };
  CHECK(!has(details(), ";"));
  controls_of("discrete").is_lacking = true;
  CHECK(has(details(), "; has no f64; flushes subnormals to zero"));
  CHECK(has(standard_error_of([](const auto&) { const Backend backend(on("discrete")); }), "flushes subnormal"));
  controls_of("discrete").is_lacking = false;
}

TEST_CASE("a full device names itself, the array and its size") {
  const Function function = jit("in x: f32[N]; out y: f32[M]\ny[i] = x[0]", on("discrete:1"));
  const Array large(DType::f32, {1 << 19});
  CHECK_REFUSED(function({{"x", large}, {"M", 1}}),
                "cannot allocate 2.0 MiB for 'x' (f32[524288]) on device 1 of native_discrete:1");
  CHECK_REFUSED(function({{"x", array_of<float>({1})}, {"M", 1 << 30}}), "4.0 GiB for 'y' (f32[1073741824])");
}

}  // namespace
}  // namespace arrayjit
