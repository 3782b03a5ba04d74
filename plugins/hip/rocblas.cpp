#include "rocblas.hpp"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <set>
#include <vector>

#include "runtime.hpp"

namespace arrayjit::hip {
namespace {

/// Those that are in the names of its files of kernels, such as "TensileLibrary_lazy_gfx90a.dat".
std::set<std::string> processors_served_by(const std::filesystem::path& library) {
  const char* const chosen = std::getenv("ROCBLAS_TENSILE_LIBPATH");
  std::error_code unreadable;
  const std::filesystem::path folder =
      chosen != nullptr ? chosen : weakly_canonical(library, unreadable).parent_path() / "rocblas";
  std::set<std::string> processors;
  for (const auto& entry : std::filesystem::recursive_directory_iterator(folder, unreadable)) {
    const std::string name = entry.path().filename();
    if (const std::size_t start = name.find("gfx"); start != std::string::npos)
      processors.insert(name.substr(start, name.find_first_of("-_.", start) - start));
  }
  return processors;
}

/// The calls and numbers are those of rocblas.h, which a build need not have.
class Rocblas final : public sdk::GpuBlas {
public:
  using GpuBlas::GpuBlas;

  const char* accept(const std::string& architecture, const aj_product& product) const override {
    const std::string processor = architecture.substr(0, architecture.find(':'));
    const bool is_narrow = product.factor_type == AJ_FACTOR_F16 || product.factor_type == AJ_FACTOR_BF16;
    if (is_narrow && processor == "gfx90a") return nullptr;  // Its matrix units flush their subnormals.
    return processors_.contains(processor) ? "rocBLAS" : nullptr;
  }

  std::shared_ptr<void> handle_for(sdk::Gpu::Opaque stream) const override {
    std::shared_ptr<void> handle(result_of(create_), [this](void* last) { destroy_.status(last); });
    set_stream_(handle.get(), stream);
    set_atomics_mode_(handle.get(), atomics_not_allowed);  // Else each run might give other bits.
    return handle;
  }

  void multiply(void* handle, const aj_product& product, const void* a, const void* b, void* c) const override {
    const int factors = types.at(product.factor_type);
    const int sums = product.factor_type == AJ_FACTOR_F64 ? real_f64 : real_f32;
    const auto& [left, right] = std::pair(product.a, product.b);
    const auto count = [](std::int64_t size) { return static_cast<int>(size); };
    const auto turn = [](const aj_matrix& matrix) { return matrix.is_transposed != 0 ? transpose : no_transpose; };
    const int ldc = count(product.c.leading);
    gemm_(handle, turn(right), turn(left), count(product.columns), count(product.rows), count(product.terms),
          scalar_for<1>(product), b, factors, count(right.leading), right.batch_stride, a, factors, count(left.leading),
          left.batch_stride, scalar_for<0>(product), c, sums, ldc, product.c.batch_stride, c, sums, ldc,
          product.c.batch_stride, count(product.batches), sums, 0, 0, 0);
  }

private:
  enum DataType : std::uint8_t { real_f16 = 150, real_f32 = 151, real_f64 = 152, real_bf16 = 168 };
  /// By `aj_factor_type`.
  static constexpr std::array<DataType, 4> types{real_f32, real_f64, real_f16, real_bf16};
  static constexpr int no_transpose = 111;
  static constexpr int transpose = 112;
  static constexpr int atomics_not_allowed = 0;

  std::pair<std::string, std::string> explain(int status) const override {
    return {library().find<const char*(int)>("rocblas_status_to_string")(status), ""};
  }

  /// On any other, it ends the process.
  std::set<std::string> processors_ = processors_served_by(library().path());
  sdk::VendorCall<int(void**)> create_{*this, "rocblas_create_handle", "rocblas_create_handle"};
  sdk::VendorCall<int(void*)> destroy_{*this, "rocblas_destroy_handle", "rocblas_destroy_handle"};
  sdk::VendorCall<int(void*, hipStream_t)> set_stream_{*this, "rocblas_set_stream", "rocblas_set_stream"};
  sdk::VendorCall<int(void*, int)> set_atomics_mode_{*this, "rocblas_set_atomics_mode", "rocblas_set_atomics_mode"};
  sdk::VendorCall<int(void* handle, int turn_a, int turn_b, int m, int n, int k, const void* alpha, const void* a,
                      int a_type, int lda, std::int64_t a_stride, const void* b, int b_type, int ldb,
                      std::int64_t b_stride, const void* beta, const void* c, int c_type, int ldc,
                      std::int64_t c_stride, void* d, int d_type, int ldd, std::int64_t d_stride, int batches,
                      int compute_type, int algorithm, std::int32_t solution, std::uint32_t flags)>
      gemm_{*this, "rocblas_gemm_strided_batched_ex", "rocblas_gemm_strided_batched_ex"};
};

/// rocBLAS has numbers of its own. One of another ROCm would bring a second runtime, to which our streams mean nothing.
std::vector<std::string> rocblas_places(const std::string& directory) {
  const std::vector<int> versions = HIP_VERSION_MAJOR == 5 ? std::vector{3, 0} : std::vector{HIP_VERSION_MAJOR - 2};
  std::vector<std::string> places;
  for (const int version : versions)
    std::ranges::copy(rocm().places_of("librocblas.so." + std::to_string(version), directory), back_inserter(places));
  return places;
}

}  // namespace

std::unique_ptr<sdk::GpuBlas> open_rocblas(const std::string& directory, const std::string& file) {
  return std::make_unique<Rocblas>(
      sdk::VendorLibrary("rocBLAS", file.empty() ? rocblas_places(directory) : std::vector{file}));
}

}  // namespace arrayjit::hip
