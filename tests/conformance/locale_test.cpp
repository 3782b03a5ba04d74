#include <doctest/doctest.h>

#include <array>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <locale>
#include <string>

#include "conformance/examples.hpp"
#include "environment.hpp"
#include "scratch.hpp"

namespace arrayjit::examples {
namespace {

/// Has both C and C++ write 1234.5 as "1.234,5". The locale is made here, since a system may have none installed.
class DecimalComma {
public:
  DecimalComma() {
    std::string characters = "<escape_char> /\nCHARMAP\n";
    for (int code = 0; code < 128; ++code) {
      std::array<char, 32> line{};
      (void)std::snprintf(line.data(), line.size(), "<U%04X> /x%02x\n", code, code);
      characters += line.data();
    }
    folder.write("characters", characters + "END CHARMAP\n");
    folder.write("rules", "LC_NUMERIC\ndecimal_point \",\"\nthousands_sep \".\"\ngrouping 3\nEND LC_NUMERIC\n");
    // Status 1 only warns of the categories that are left out.
    const auto make = folder.script("make", R"(cd "${0%/*}" && localedef -c --quiet -f ./characters -i ./rules ./comma
                                               [ $? -le 1 ])");
    REQUIRE(std::system(make.c_str()) == 0);  // NOLINT(cert-env33-c)
    std::locale::global(std::locale(std::locale::classic(), "comma", std::locale::numeric));
  }
  DecimalComma(const DecimalComma&) = delete;
  DecimalComma& operator=(const DecimalComma&) = delete;
  ~DecimalComma() { std::locale::global(usual_); }

  static bool is_in_force() {
    return std::to_string(0.5) == "0,500000" &&
           std::use_facet<std::numpunct<char>>(std::locale()).thousands_sep() == '.';
  }

  Scratch folder;

private:
  ScopedVariable search_path_{"LOCPATH", folder.path()};
  std::locale usual_;
};

TEST_CASE_FIXTURE(DecimalComma, "a locale with decimal commas changes no program, and is left as it was") {
  REQUIRE(is_in_force());
  const ScopedVariable empty_cache("ARRAYJIT_CACHE_DIR", folder / "cache");
  gives(
      "in x: f64[N]; in gain: f64 = 1.25; out y, z\n"
      "y[i] = gain * x[i] + 1234.5\n"
      "z = f32(x[2000]) * 2.5e-1",
      {{"x", f64.vector(3000, [](auto i) { return i; })}},
      {{"y", f64.vector(3000, [](auto i) { return 1.25 * i + 1234.5; })}, {"z", f32(500)}});
  CHECK(is_in_force());
}

TEST_CASE_FIXTURE(DecimalComma, "a locale with decimal commas changes no file") {
  REQUIRE(is_in_force());
  const Array x = f64.matrix(1001, 2, [](auto i, auto j) { return 1234.5 * i + j; });
  for (const char* name : {"x.csv", "x.tsv", "x.txt", "x.npy", "x.npz", "x.safetensors"}) {
    INFO(name);
    write_arrays(folder / name, {{"x", x}});
    const Array back = read_array(folder / name);
    REQUIRE(back.shape() == x.shape());
    CHECK(std::memcmp(back.data(), x.data(), x.values<const double>().size_bytes()) == 0);
  }
  CHECK(folder.read("x.csv").starts_with("0.0,1.0\n1234.5,1235.5\n"));

  const auto config = folder.write("config.yaml", "threads: 1000\ncache: {max_size: 1.5GiB}\n");
  CHECK(jit("out y; y = 1", {.config = config}).threads() == 1000);
}

}  // namespace
}  // namespace arrayjit::examples
