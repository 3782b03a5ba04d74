#include "api/streams/rig.hpp"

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

}  // namespace
}  // namespace arrayjit
