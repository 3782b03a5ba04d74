#include <fmt/core.h>

#include <cmath>
#include <cstring>
#include <limits>
#include <random>

#include "conformance/checks.hpp"
#include "core/convert.hpp"

namespace arrayjit::conformance {
namespace {

/// The element at a row and a column. All terms and sums of these are exact, so every order gives the same result.
using Filling = std::function<double(std::int64_t, std::int64_t)>;

struct FactorType {
  aj_factor_type abi;
  DType type;
  int fraction_bits;
  int least_exponent;  ///< That of the smallest subnormal.
};

constexpr std::array<FactorType, 4> factor_types{{{AJ_FACTOR_F32, DType::f32, 23, -149},
                                                  {AJ_FACTOR_F64, DType::f64, 52, -1074},
                                                  {AJ_FACTOR_F16, DType::f16, 10, -24},
                                                  {AJ_FACTOR_BF16, DType::bf16, 7, -133}}};

/// Matrices in memory, with NaN in the gaps.
struct Matrices {
  Matrices(const aj_matrix& where, std::int64_t batches, std::int64_t rows, std::int64_t columns,
           const Filling& formula)
      : layout(where), values(position(batches - 1, rows - 1, columns - 1) + 1, std::nan("")) {
    for (std::int64_t batch = 0; batch < batches; ++batch) {
      for (std::int64_t row = 0; row < rows; ++row) {
        for (std::int64_t column = 0; column < columns; ++column)
          values[position(batch, row, column)] = formula(batch * rows + row, column);
      }
    }
  }

  std::int64_t position(std::int64_t batch, std::int64_t row, std::int64_t column) const {
    if (layout.is_transposed != 0) std::swap(row, column);
    return batch * layout.batch_stride + row * layout.leading + column;
  }

  std::vector<std::byte> as(DType type) const {
    std::vector<std::byte> bytes(values.size() * size_of(type));
    store_converted<double>(values, type, bytes.data());
    return bytes;
  }

  aj_matrix layout;
  std::vector<double> values;
};

/// Odd sizes with gaps, and round ones without. A plugin that declines them all gets a last, large one.
std::vector<aj_product> accepted_products(const Machine& machine, aj_factor_type type) {
  std::vector<aj_product> accepted;
  const auto offer = [&](std::int64_t batches, std::int64_t rows, std::int64_t columns, std::int64_t terms, int gap) {
    const auto matrix = [&](std::int64_t down, std::int64_t across, std::uint32_t is_transposed) {
      if (is_transposed != 0) std::swap(down, across);
      return aj_matrix{across + gap, down * (across + gap) + gap, is_transposed, 0};
    };
    for (std::uint32_t turns = 0; turns < 4; ++turns) {
      const aj_product product{sizeof product,
                               batches,
                               rows,
                               columns,
                               terms,
                               matrix(rows, terms, turns % 2),
                               matrix(terms, columns, turns / 2),
                               matrix(rows, columns, 0),
                               type,
                               0};
      if (machine.target.products.accept(product) != nullptr) accepted.push_back(product);
    }
  };
  offer(3, 19, 23, 17, 3);
  offer(1, 32, 48, 64, 0);
  if (accepted.empty()) offer(1, 256, 512, 384, 0);
  return accepted;
}

void check_product(const Machine& machine, const aj_product& product, DType type, const Filling& left,
                   const Filling& right, const backends::Queue* queue = nullptr) {
  const Matrices a(product.a, product.batches, product.rows, product.terms, left);
  const Matrices b(product.b, product.batches, product.terms, product.columns, right);
  const Matrices expected(product.c, product.batches, product.rows, product.columns, [&](auto row, auto column) {
    const std::int64_t batch = row / product.rows;
    double sum = 0;
    for (std::int64_t term = 0; term < product.terms; ++term)
      sum += a.values[a.position(batch, row % product.rows, term)] * b.values[b.position(batch, term, column)];
    return sum;
  });
  const bool is_wide = type == DType::f64;
  std::vector<std::byte> a_bytes = a.as(type);
  std::vector<std::byte> b_bytes = b.as(type);
  std::vector<float> singles(is_wide ? 0 : expected.values.size(), std::nanf(""));
  std::vector<double> got(expected.values.size(), std::nan(""));
  machine.with_buffers({a_bytes, b_bytes, is_wide ? bytes_of(got) : bytes_of(singles)}, [&](auto buffers) {
    machine.device.multiply(queue, product, buffers);
    if (queue != nullptr) queue->record().wait();
  });
  std::ranges::copy(singles, got.begin());
  for (std::size_t at = 0; at < got.size(); ++at) {
    if (got[at] == expected.values[at] || (std::isnan(got[at]) && std::isnan(expected.values[at]))) continue;
    throw Error(fmt::format("c[{}]: expected {}, got {}, in {} of {} by {} with {} terms{}{}", at, expected.values[at],
                            got[at], product.batches, product.rows, product.columns, product.terms,
                            product.a.is_transposed != 0 ? ", a transposed" : "",
                            product.b.is_transposed != 0 ? ", b transposed" : ""));
  }
}

void check_products_of(Suite& suite, const Machine& machine, const FactorType& factors) {
  const std::string name = fmt::format("products of {}", name_of(factors.type));
  const std::vector<aj_product> products = accepted_products(machine, factors.abi);
  if (products.empty()) return suite.skip(name, "the plugin declines them");
  const auto check = [&](const std::string& aspect, const Filling& left, const Filling& right) {
    suite.check(name + aspect, [&] {
      for (const aj_product& product : products) check_product(machine, product, factors.type, left, right);
    });
  };

  std::minstd_rand random;  // NOLINT(cert-msc32-c,cert-msc51-cpp): a failure must repeat.
  // Their sums need more bits than a 16-bit float has.
  const Filling whole = [&](auto, auto) { return static_cast<double>(random() % 64); };
  const Filling every_bit = [&](auto row, auto column) {
    return 1 + std::ldexp(2 * ((row + column) % 32) + 1, -factors.fraction_bits);
  };
  const Filling first_row = [&](auto row, auto) { return row == 0 ? 1.0 : 0.0; };
  const Filling first_column = [&](auto, auto column) { return column == 0 ? 1.0 : 0.0; };
  const Filling infinite = [&](auto row, auto column) {
    return row % 3 == 0 && column == 1 ? std::numeric_limits<double>::infinity() : 1;
  };
  check("", whole, whole);
  check(" keep every bit of a", every_bit, first_row);
  check(" keep every bit of b", first_column, every_bit);
  check(" give NaN for zero times an infinity", infinite, first_column);
  if ((machine.described.flags & AJ_TARGET_NO_SUBNORMALS) == 0) {
    check(
        " keep subnormals", [&](auto row, auto) { return std::ldexp(row % 7, factors.least_exponent); }, whole);
  }
  if (machine.table().create_queue == nullptr) return;
  suite.check(name + " in a queue", [&] {
    const backends::Queue queue = *machine.device.make_queue();
    check_product(machine, products[0], factors.type, whole, whole, &queue);
  });
}

}  // namespace

void check_products(Suite& suite, const Machine& machine) {
  if (!machine.target.products.accept) return suite.skip("matrix products", "the plugin has no multiply");
  const auto ask = [&] {
    for (const FactorType& factors : factor_types) accepted_products(machine, factors.abi);
  };
  if (!suite.check("offers of matrix products", ask)) return;
  for (const FactorType& factors : factor_types) check_products_of(suite, machine, factors);
}

}  // namespace arrayjit::conformance
