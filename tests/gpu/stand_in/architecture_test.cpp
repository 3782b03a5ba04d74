// Code for one architecture, on a device of another.

#include "vendors.hpp"

namespace arrayjit::stand_in {
namespace {

struct Pairing {
  std::string plugin, device, code;
  bool runs;
};

const std::vector<Pairing> pairings = {
    {"cuda", "sm_90", "compute_90", true},
    {"cuda", "sm_90", "sm_90a", true},
    {"cuda", "sm_90", "compute_75", true},
    {"cuda", "sm_89", "sm_80", true},
    {"cuda", "sm_87", "sm_80", false},
    {"cuda", "sm_80", "sm_86", false},
    {"cuda", "sm_80", "compute_90", false},
    {"cuda", "sm_100", "sm_90a", false},
    {"hip", "gfx90a:sramecc+:xnack-", "gfx90a:xnack-", true},
    {"hip", "gfx90a:sramecc+:xnack-", "gfx90a:sramecc+:xnack-", true},
    {"hip", "gfx90a:sramecc+:xnack-", "gfx90a:xnack+", false},
};

TEST_CASE("a device uses code for another architecture if it can run it, whether that is named or in the cache") {
  constexpr const char* program = "out y: i32[3]\ny[i] = 2 * i";
  for_each_vendor([&](const Vendor& vendor) {
    for (const Pairing& pairing : pairings) {
      if (pairing.plugin != vendor.plugin) continue;
      INFO(pairing.code, " on ", pairing.device);
      const ScopedVariable architecture("STAND_IN_ARCHITECTURE", pairing.device);
      const Function function = jit(program, {.backend = vendor.plugin, .architecture = pairing.code});
      if (!pairing.runs) {
        CHECK_REFUSED(function(), "the module was compiled for " + pairing.code);
        continue;
      }
      CHECK(elements_of<int>(function().at("y")) == Ints{0, 2, 4});

      const cli::Shell shell;
      shell.folder.write("p.aj", program);
      shell.output_of("compile p.aj --backend " + vendor.plugin + " --arch " + pairing.code);
      const std::string cached = shell.output_of("cache");
      CHECK(shell.output_of("run p.aj --backend " + vendor.plugin) == "y: i32[3] = [0 2 4]\n");
      CHECK(shell.output_of("cache") == cached);
    }
  });
}

}  // namespace
}  // namespace arrayjit::stand_in
