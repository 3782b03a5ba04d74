// Where the plugins look for their vendors' libraries.

#include "sdk/driver/toolkit.hpp"

#include "sdk/boundary.hpp"
#include "vendors.hpp"

namespace arrayjit::stand_in {
namespace {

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

TEST_CASE("a library that is missing or broken names the option that would find it") {
  const char* const advice = "option 'directory' to the folder that holds lib";
  CHECK_THROWS_WITH_AS(acme.open("it", "libacme.so.1", ""), doctest::Contains(advice), sdk::Absent);
  for_each_vendor(
      [&](const Vendor& vendor) { CHECK_REFUSED(backend_with(vendor.plugin, "directory: /nowhere"), advice); });
}

}  // namespace
}  // namespace arrayjit::stand_in
