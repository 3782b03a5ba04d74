#include "api/streams/rig.hpp"

namespace arrayjit {
namespace {

using Deferring = Extension<DeferringTable>;

TEST_CASE("an extension's functions are given the instance or the device that they are about") {
  const Backend& backend = rig_of("native", "discrete").backend;
  std::uint32_t answer = 0;
  Deferring(backend.device(1), "deferring").call(&DeferringTable::ordinal, &answer);
  CHECK(answer == 1);
  Deferring(backend, "deferring").call(&DeferringTable::count_devices, &answer);
  CHECK(answer == 2);
}

TEST_CASE("what an extension lacks or refuses is an error") {
  const Rig& rig = rig_of("native", "discrete");
  const Deferring extension(rig.backend, "deferring");
  std::uint32_t answer = 0;
  CHECK_REFUSED(Deferring(rig.device, "other"), "the plugin 'discrete' has no extension 'other'");
  CHECK_REFUSED(Deferring(rig_of("sync", "tcc").backend, "deferring"), "the plugin 'tcc' has no extension");
  CHECK_REFUSED(extension.call(&DeferringTable::ordinal, &answer), "about a device");
  CHECK_REFUSED(extension.call(&DeferringTable::from_a_later_version), "older than its header");
  controls_of(rig.plugin).has_no_driver = true;
  CHECK_REFUSED(extension.call(&DeferringTable::count_devices, &answer), "there is no driver");
  controls_of(rig.plugin).has_no_driver = false;
}

TEST_CASE("an extension keeps its plugin running") {
  const Controls& controls = controls_of("discrete");
  const int before = controls.instances;
  std::optional<Deferring> extension(Deferring(Backend(on("discrete")).device(), "deferring"));
  CHECK(controls.instances == before + 1);
  extension.reset();
  CHECK(controls.instances == before);
}

}  // namespace
}  // namespace arrayjit
