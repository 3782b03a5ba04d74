#include "core/gemm.hpp"

#include <bit>
#include <cmath>

#include "core/driver.hpp"
#include "core/settings.hpp"

namespace arrayjit::stand_in {
namespace {

double half_value(std::uint16_t bits) {
  const int exponent = bits >> 10 & 31;
  const int fraction = bits & 1023;
  double size = exponent == 0 ? std::ldexp(fraction, -24) : std::ldexp(1024 + fraction, exponent - 25);
  if (exponent == 31) size = fraction == 0 ? INFINITY : NAN;
  return bits >> 15 != 0 ? -size : size;
}

double factor_at(const Gemm& gemm, const void* factors, std::int64_t at) {
  const auto* halves = static_cast<const std::uint16_t*>(factors);
  switch (gemm.type) {
    case AJ_FACTOR_F64: return static_cast<const double*>(factors)[at];
    case AJ_FACTOR_F16: return half_value(halves[at]);
    case AJ_FACTOR_BF16: return std::bit_cast<float>(std::uint32_t{halves[at]} << 16);
    default: break;
  }
  const std::uint32_t bits = static_cast<const std::uint32_t*>(factors)[at];
  return std::bit_cast<float>(gemm.rounds_to_tf32 ? bits >> 13 << 13 : bits);
}

std::int64_t offset_in(const Gemm::Matrix& matrix, std::int64_t batch, std::int64_t row, std::int64_t column) {
  return batch * matrix.stride + (matrix.is_transposed ? column + row * matrix.leading : row + column * matrix.leading);
}

template <typename Real>
void run_gemm(const Gemm& gemm) {
  for (std::int64_t batch = 0; batch < gemm.batches; ++batch) {
    for (std::int64_t i = 0; i < gemm.m; ++i) {
      for (std::int64_t j = 0; j < gemm.n; ++j) {
        double sum = 0;
        for (std::int64_t k = 0; k < gemm.k; ++k) {
          sum += factor_at(gemm, gemm.a.address, offset_in(gemm.a, batch, i, k)) *
                 factor_at(gemm, gemm.b.address, offset_in(gemm.b, batch, k, j));
        }
        static_cast<Real*>(const_cast<void*>(gemm.c.address))[offset_in(gemm.c, batch, i, j)] = static_cast<Real>(sum);
      }
    }
  }
}

}  // namespace

void Driver::multiply(const Stream& stream, const Gemm& gemm) {
  const bool is_wide = gemm.type == AJ_FACTOR_F64;
  const auto scalar = [&](const void* at) {
    return is_wide ? *static_cast<const double*>(at) : *static_cast<const float*>(at);
  };
  require(scalar(gemm.alpha) == 1 && scalar(gemm.beta) == 0, Status::invalid_value, "the stand-in does not scale");
  require(settings::blas_scratch() <= free_bytes(stream.context->device), Status::out_of_memory,
          "no room for the library's scratch");
  std::vector<std::pair<const void*, std::size_t>> spans;
  const auto check = [&](const Gemm::Matrix& matrix, std::int64_t rows, std::int64_t columns, std::size_t width) {
    require(matrix.leading >= (matrix.is_transposed ? columns : rows), Status::invalid_value, "columns overlap");
    spans.emplace_back(matrix.address, (offset_in(matrix, gemm.batches - 1, rows - 1, columns - 1) + 1) * width);
    require(&owner(matrix.address, spans.back().second) == stream.context, Status::invalid_value,
            "a matrix is in another context's memory");
  };
  const std::size_t result_bytes = is_wide ? 8 : 4;
  const std::size_t factor_bytes = gemm.type == AJ_FACTOR_F16 || gemm.type == AJ_FACTOR_BF16 ? 2 : result_bytes;
  check(gemm.a, gemm.m, gemm.k, factor_bytes);
  check(gemm.b, gemm.k, gemm.n, factor_bytes);
  check(gemm.c, gemm.m, gemm.n, result_bytes);
  add_work(stream, [=, this] {
    for (const auto& [address, bytes] : spans) reach(address, bytes);
    (is_wide ? run_gemm<double> : run_gemm<float>)(gemm);
  });
}

}  // namespace arrayjit::stand_in
