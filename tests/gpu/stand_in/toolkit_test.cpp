// Where the plugins look for their vendors' libraries.

#include "sdk/driver/toolkit.hpp"

#include "sdk/boundary.hpp"
#include "vendors.hpp"

namespace arrayjit::stand_in {
namespace {

namespace fs = std::filesystem;

const sdk::Toolkit acme{"Acme", {"ACME_PATH"}, {"acme/lib"}, "/nowhere", {}};

TEST_CASE("a library is looked for on the loader's path, under the toolkit's root, and where pip and conda put it") {
  const Scratch folder;
  const std::vector<std::string> places = {"libacme.so.1", folder.write("root/lib64/libacme.so.1", ""),
                                           folder.write("venv/lib/python3.12/site-packages/acme/lib/libacme.so.1", ""),
                                           folder.write("conda/lib/python3.9/site-packages/acme/lib/libacme.so.1", ""),
                                           folder.write("conda/lib/libacme.so.1", "")};
  CHECK(acme.places_of("libacme.so.1", "") == std::vector{places[0]});
  const ScopedVariable root("ACME_PATH", folder / "root");
  const ScopedVariable venv("VIRTUAL_ENV", folder / "venv");
  const ScopedVariable conda("CONDA_PREFIX", folder / "conda");
  CHECK(acme.places_of("libacme.so.1", "") == places);
  CHECK(acme.places_of("libacme.so.1", "/chosen") == std::vector<std::string>{"/chosen/libacme.so.1"});

  const ScopedVariable relative("ACME_PATH", std::filesystem::relative(folder / "root"));
  CHECK(std::ranges::none_of(acme.places_of("libacme.so.1", ""), [](auto& at) { return cli::has(at, "root/lib64"); }));
}

/// The stand-in whose name starts so.
fs::path stand_in_for(const std::string& name) {
  for (const auto& entry : fs::directory_iterator(STAND_IN_LIBRARIES)) {
    if (entry.path().filename().string().starts_with(name + ".so.")) return entry.path();
  }
  throw std::runtime_error("no stand-in for " + name);
}

/// A command line on a machine whose libraries the test lays out.
struct Machine : cli::Shell {
  Machine() { folder.write("p.aj", "size N = 3; out y: i32[N]\ny[i] = 2 * i"); }

  fs::path install(const fs::path& library, const fs::path& where) const {
    create_directories(folder / where.string());
    copy_file(library, folder / where.string() / library.filename());
    return folder / where.string() / library.filename();
  }

  /// Whether the program runs, with that library.
  bool runs_with(const std::string& plugin, const fs::path& library) const {
    const ScopedVariable report("LD_DEBUG", "libs");
    const cli::Outcome outcome = run("run p.aj --backend " + plugin);
    return outcome.out == "y: i32[3] = [0 2 4]\n" && cli::has(outcome.err, "calling init: " + library.string());
  }
};

TEST_CASE("each plugin finds its vendor's library under the vendor's variables, and in pip's and conda's folders") {
  for_each_vendor([](const Vendor& vendor) {
    const bool is_cuda = vendor.plugin == "cuda";
    const fs::path library = stand_in_for(is_cuda ? "libnvrtc" : "libamdhip64");
    const std::string major = library.extension().string().substr(1);
    using Places = std::vector<std::pair<std::string, std::string>>;
    const Places of_cuda = {{"CUDA_PATH", "lib64"},
                            {"CUDA_HOME", "lib"},
                            {"VIRTUAL_ENV", "lib/python3.12/site-packages/nvidia/cu" + major + "/lib"},
                            {"VIRTUAL_ENV", "lib/python3.10/site-packages/nvidia/cuda_nvrtc/lib"},
                            {"CONDA_PREFIX", "lib"}};
    const Places of_hip = {{"ROCM_PATH", "lib"}, {"HIP_PATH", "lib"}, {"CONDA_PREFIX", "lib"}};
    const ScopedVariable unset[] = {{"CUDA_PATH", {}}, {"CUDA_HOME", {}},   {"ROCM_PATH", {}},
                                    {"HIP_PATH", {}},  {"VIRTUAL_ENV", {}}, {"CONDA_PREFIX", {}}};
    for (const auto& place : is_cuda ? of_cuda : of_hip) {
      INFO(place.first, " and ", place.second);
      const Machine machine;
      // An empty file keeps the loader from any copy on its own path.
      const fs::path hiding = machine.folder.write("hiding/" + library.filename().string(), "").parent_path();
      const ScopedVariable path("LD_LIBRARY_PATH", hiding.string() + ":" STAND_IN_LIBRARIES);
      const fs::path installed = machine.install(library, "root/" + place.second);
      CHECK_FALSE(machine.runs_with(vendor.plugin, installed));
      const ScopedVariable root(place.first, machine.folder / "root");
      CHECK(machine.runs_with(vendor.plugin, installed));
    }
  });
}

#ifdef CUDA_PLUGIN
TEST_CASE("a plugin that pip installed takes the wheels beside it before the loader's copy") {
  const Machine machine;
  const fs::path plugin = machine.install(CUDA_PLUGIN, "site-packages/arrayjit");
  machine.install(fs::path(CUDA_PLUGIN).replace_filename("arrayjit-nvrtc"), "site-packages/arrayjit");
  const fs::path wheel = machine.install(stand_in_for("libnvrtc"), "site-packages/nvidia/cuda_nvrtc/lib");
  CHECK(machine.runs_with("cuda", stand_in_for("libnvrtc")));
  const ScopedVariable packaged("ARRAYJIT_PLUGIN_PATH", plugin.parent_path());
  CHECK(machine.runs_with("cuda", wheel));
}
#endif

TEST_CASE("a folder that lacks the library is a fault only on a machine with such a GPU") {
  CHECK_THROWS_AS(acme.open("it", "libacme.so.1", "/nowhere"), sdk::Absent);
  sdk::Toolkit present = acme;
  present.signs = {"libm.so.6"};
  try {
    present.open("it", "libacme.so.1", "/nowhere");
    FAIL("it opened");
  } catch (const std::runtime_error& failure) {
    CHECK(dynamic_cast<const sdk::Absent*>(&failure) == nullptr);
  }
}

TEST_CASE("a library that is missing or broken names the option that would find it") {
  const char* const advice = "option 'directory' to the folder that holds lib";
  CHECK_THROWS_WITH_AS(acme.open("it", "libacme.so.1", ""), doctest::Contains(advice), sdk::Absent);
  for_each_vendor(
      [&](const Vendor& vendor) { CHECK_REFUSED(backend_with(vendor.plugin, "directory: /nowhere"), advice); });
}

}  // namespace
}  // namespace arrayjit::stand_in
