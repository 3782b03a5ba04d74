// Matrix products that a plugin runs by itself.

#include <doctest/doctest.h>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <random>

#include "compiler/execute.hpp"

namespace arrayjit::testing {
namespace {

/// The products of a program, as "BATCHESxROWSxCOLUMNSxTERMS", and how many of its launches are kernels.
std::string launches_in(const std::string& text, const compiler::Target& target) {
  const compiler::KernelProgram lowered = compiler::lower(checked(text), target);
  std::string products;
  int kernels = 0;
  for (const compiler::Launch& launch : lowered.routines[0].launches) {
    if (!launch.product) {
      ++kernels;
      continue;
    }
    const aj_product& sizes = launch.product->sizes;
    products += fmt::format("{}x{}x{}x{} ", sizes.batches, sizes.rows, sizes.columns, sizes.terms);
  }
  return fmt::format("{}+ {}", products, kernels);
}

void multiplies_as(const std::string& launches, const std::string& text) {
  INFO(text);
  const Setting cpu = with_library(quick_settings()[0]);
  CHECK(launches_in(text, cpu.target) == launches);
  agrees_in({cpu, with_library(gpu_settings()[1])}, text, 1e-6);
}

/// With the thresholds that plugins get.
bool is_offered(const std::string& text) {
  compiler::Target target = gpu_settings()[0].target;
  target.products.accept = [](const aj_product&) { return "any"; };
  return !launches_in(text, target).starts_with('+');
}

TEST_CASE("matrices are multiplied where they lie, whichever way round they are") {
  const std::string arrays = "in a: f32[9, 11]; in at: f32[11, 9]; in b: f32[11, 10]; in bt: f32[10, 11]; out c\n";
  for (const char* term : {"a[i, k] * b[k, j]", "b[k, j] * at[k, i]", "a[i, k] * bt[j, k]", "at[k, i] * bt[j, k]"}) {
    multiplies_as("1x9x10x11 + 0", fmt::format("{}c[i, j] = sum[k]({})", arrays, term));
    multiplies_as("1x10x9x11 + 0", fmt::format("{}c[j, i] = sum[k]({})", arrays, term));
  }
  multiplies_as("1x9x10x11 + 0",
                "in a, b: f64[20, 30]; inout c: f64[12, 40]\n"
                "c[2 <= i < 11, 5 <= j < 15] = sum[k < 11](a[2 * i - 3, k + 3] * b[k, j + 4])");
}

TEST_CASE("several indices may make one axis, and batches may be interleaved") {
  multiplies_as(
      "1x18x10x20 + 0",
      "in x: f32[2, 9, 4, 5]; in w: f32[4, 5, 10]; out y\ny[n, i, j] = sum[l, k](x[n, i, k, l] * w[k, l, j])");
  multiplies_as("3x9x10x11 + 0",
                "in q: f32[9, 3, 11]; in k: f32[10, 3, 11]; out s\ns[i, h, j] = sum[d](q[i, h, d] * k[j, h, d])");
}

TEST_CASE("what is no matrix in memory is stored as one, and what follows a product is a kernel") {
  const std::string arrays = "in a: f32[9, 11]; in b: f32[11, 10]; ";
  multiplies_as("1x9x10x11 + 1", arrays + "out c\nc[i < 9, j] = sum[k](a[8 - i, k] * b[k, j])");
  multiplies_as("1x9x10x11 + 2", arrays + "out c\nc[i, j] = relu(sum[k](abs(a[i, k]) * b[k, j]) + 1)");
  multiplies_as("1x9x10x11 + 1", arrays + "inout c: f32[9, 10]\nc[i, j] += sum[k](a[i, k] * b[k, j])");
  multiplies_as("1x10x9x11 + 1", arrays + "out c\nc[i] = max[j](sum[k](a[i, k] * b[k, j]))");
  multiplies_as("1x12x10x11 + 1", "in x: f32[22]; in w: f32[11, 10]; out y\ny[i < 12, j] = sum[k](x[i + k] * w[k, j])");
  agrees_in({with_library(quick_settings()[0])}, "inout a: f32[9, 9]\na[i, j] = sum[k](a[i, k] * a[k, j])", 1e-6);
}

TEST_CASE("a loop's counter says where a matrix starts") {
  Setting setting = with_library(quick_settings()[0]);
  setting.target.work_for_launch = 10;
  const std::string text = R"(in w: f32[3, 12, 12]; inout x: f32[12, 12]
      for layer < 3 { x[i, j] = sum[k](x[k, i] * w[layer, k, j]) })";
  CHECK(launches_in(text, setting.target).starts_with("1x12x12x12 "));
  agrees_in({setting}, text, 1e-6);
}

TEST_CASE("16-bit factors are offered as they are, and widened for a plugin that declines them") {
  for (const std::string type : {"f16", "bf16"}) {
    const std::string text = "in a, b: " + type + "[9, 9]; out c: f32[9, 9]\nc[i, j] = sum[k](a[i, k] * b[k, j])";
    multiplies_as("1x9x9x9 + 0", text);
    Setting choosy = with_library(quick_settings()[0]);
    choosy.target.products.accept = [](const aj_product& product) {
      return product.factor_type == AJ_FACTOR_F32 ? "f32 alone" : nullptr;
    };
    CHECK(launches_in(text, choosy.target) == "1x9x9x9 + 2");
    agrees_in({choosy}, text, 1e-6);
  }
}

/// One or two indices for each axis and up to two of batches, in any order, and now and then stepped or reversed.
std::string random_contraction(unsigned seed) {
  std::mt19937 random(seed);
  std::map<char, unsigned> extents;
  const auto pick = [&](std::string_view letters, std::size_t least) {
    std::string chosen(letters.substr(0, least + random() % (3 - least)));
    for (const char index : chosen)
      extents[index] = 2 + random() % 2 + (index == 'k' ? 31 : 0);  // Short sums are written out.
    return chosen;
  };
  const std::array axes{pick("np", 0), pick("ig", 1), pick("jh", 1), pick("kl", 1)};
  std::string text;
  const auto declare = [&](const char* role, const char* name, std::string indices) {
    if (random() % 2 == 0) std::ranges::shuffle(indices, random);
    std::vector<unsigned> shape;
    std::vector<std::string> subscripts;
    for (const char index : indices) {
      const unsigned extent = extents[index];
      const unsigned form = std::string_view(role) == "in" ? random() % 16 : 3;
      shape.push_back(form < 2 ? 2 * extent : extent);
      subscripts.push_back(form == 0   ? fmt::format("{} + 1", index)
                           : form == 1 ? fmt::format("2 * {}", index)
                           : form == 2 ? fmt::format("{} - {}", extent - 1, index)
                                       : std::string(1, index));
    }
    text += fmt::format("{} {}: {}[{}]\n", role, name, seed % 3 == 0 ? "f64" : "f32", fmt::join(shape, ", "));
    return fmt::format("{}[{}]", name, fmt::join(subscripts, ", "));
  };
  const std::string a = declare("in", "a", axes[0] + axes[1] + axes[3]);
  const std::string b = declare("in", "b", axes[0] + axes[3] + axes[2]);
  const std::string c = declare("inout", "c", axes[0] + axes[1] + axes[2]);
  std::vector<std::string> terms;
  for (const char index : axes[3]) terms.push_back(fmt::format("{} < {}", index, extents[index]));
  return fmt::format("{}{} {} sum[{}]({} * {})", text, c, seed % 4 == 0 ? "-=" : "=", fmt::join(terms, ", "), a, b);
}

TEST_CASE("every contraction of two arrays is a product, however they are laid out") {
  const Setting setting = with_library(quick_settings()[0]);
  for (unsigned seed = 0; seed < 150; ++seed) {
    const std::string text = random_contraction(seed);
    CHECK_MESSAGE(!launches_in(text, setting.target).starts_with('+'), text);
    agrees_in({setting}, text, 1e-6);
  }
}

TEST_CASE("a plugin that declines gets the kernels that it would have had") {
  const language::Program program =
      checked("in a, b: f32[256, 256]; out c\nc[i, j] = relu(sum[k](abs(a[i, k]) * b[k, j]))");
  compiler::Target target = quick_settings()[0].target;
  const std::string unoffered = compiler::explain_plan(program, target);
  int offers = 0;
  target.products.accept = [&](const aj_product&) -> const char* { return ++offers, nullptr; };
  CHECK(compiler::explain_plan(program, target) == unoffered);
  CHECK(offers == 1);
}

TEST_CASE("a product is offered only where losing fusion pays") {
  const auto layer = [](int rows, int columns, int terms, const char* after) {
    return fmt::format("in x: f32[{0}, {2}]; in w: f32[{2}, {1}]; out y\ny[i, j] = {3}(sum[k](x[i, k] * w[k, j]))",
                       rows, columns, terms, after);
  };
  CHECK(is_offered(layer(512, 512, 512, "relu")));
  CHECK(is_offered(layer(512, 512, 32, "")));
  CHECK_FALSE(is_offered(layer(512, 512, 32, "relu")));
  CHECK_FALSE(is_offered(layer(64, 64, 64, "")));
  CHECK_FALSE(is_offered(layer(4, 4096, 4096, "")));
  CHECK_FALSE(is_offered(layer(32, 32, 1'000'000, "")));
  CHECK_FALSE(is_offered("in x: f32[999, 256]; out y\ny[i, j] = where(j <= i, sum[k](x[i, k] * x[j, k]), 0)"));
  CHECK_FALSE(is_offered(R"(in q, k, v: f32[30000, 128]; out y
      s[i, j] = sum[d](q[i, d] * k[j, d]); m[i] = max[j](s[i, j]); e[i, j] = exp(s[i, j] - m[i])
      y[i, d] = sum[j](e[i, j] * v[j, d]) / sum[j](e[i, j]))"));
}

}  // namespace
}  // namespace arrayjit::testing
