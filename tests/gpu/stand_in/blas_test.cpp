// Matrix products through cuBLAS and rocBLAS. check-plugin has the details of their arithmetic.

#include "vendors.hpp"

namespace arrayjit::stand_in {
namespace {

constexpr int side = 128;

std::string product_of(const std::string& type) {
  return "in a, b: " + type + "[128, 128]; out c: f32[128, 128]\nc[i, j] = sum[k](a[k, i] * b[k, j])";
}

std::string plan_for(const Vendor& vendor, const std::string& type, const std::string& options = "",
                     const std::string& architecture = "") {
  const Scratch folder;
  const auto config = folder.write("c.yaml", "plugins: [{name: " + vendor.plugin + ", options: {" + options + "}}]");
  return jit(product_of(type), {.backend = vendor.plugin, .config = config, .architecture = architecture}).explain();
}

/// The product is a's transpose, doubled.
void check_product_on(const std::string& backend, DType type) {
  std::vector<float> a(std::size_t{side} * side);
  std::vector<float> b(a.size());
  std::vector<float> expected(a.size());
  for (int at = 0; at < side * side; ++at) {
    a[at] = static_cast<float>(at % 101);
    b[at] = at / side == at % side ? 2 : 0;
    expected[at % side * side + at / side] = 2 * a[at];
  }
  const Function product = jit(product_of(std::string(name_of(type))), {.backend = backend});
  const Results got =
      product({{"a", convert(array_of(a, {side, side}), type)}, {"b", convert(array_of(b, {side, side}), type)}});
  CHECK(elements_of<float>(got.at("c")) == expected);
}

void for_each_blas(const std::function<void(const Vendor&, const std::string&)>& test) {
  for_each_vendor([&](const Vendor& vendor) {
    if (vendor.plugin == "hip") test(vendor, "rocBLAS");
    if (vendor.plugin == "cuda" && HAS_CUBLAS) test(vendor, "cuBLAS");
  });
}

TEST_CASE("a large product runs in the vendor's BLAS, under each scheduler") {
  for_each_blas([](const Vendor& vendor, const std::string& blas) {
    CHECK(cli::has(plan_for(vendor, "f32"), "product, run by " + blas));
    for (const std::string scheduler : {"sync", "multicore", "pipes", "native"})
      check_product_on(scheduler + "_" + vendor.plugin, DType::f32);
    check_product_on(vendor.plugin + ":1", DType::bf16);
  });
}

TEST_CASE("16-bit factors reach the BLAS only on GPUs that multiply them exactly") {
  for_each_blas([](const Vendor& vendor, const std::string& /*blas*/) {
    const bool is_amd = vendor.plugin == "hip";
    CHECK(cli::has(plan_for(vendor, "bf16", "", is_amd ? "gfx908" : "sm_80"), "a transposed as bf16[128, 128]"));
    CHECK(cli::has(plan_for(vendor, "bf16", "", is_amd ? "gfx90a" : "sm_75"), "c.left as f32[128, 128]"));
  });
}

TEST_CASE("without a BLAS a product is a kernel, and one that was asked for must open") {
  for_each_blas([](const Vendor& vendor, const std::string& blas) {
    CHECK_FALSE(cli::has(plan_for(vendor, "f32", "blas: none"), "run by"));
    CHECK_REFUSED(plan_for(vendor, "f32", "blas: /no/such.so"), "cannot open " + blas);
    if (vendor.plugin != "hip") return;
    const Scratch no_kernels;
    const ScopedVariable folder("ROCBLAS_TENSILE_LIBPATH", no_kernels.path().c_str());
    CHECK_FALSE(cli::has(plan_for(vendor, "f32"), "run by"));
  });
}

TEST_CASE("a failure of the BLAS names its call and status") {
  for_each_blas([](const Vendor& vendor, const std::string& blas) {
    const ScopedVariable fault("STAND_IN_FAULT", "blas");
    CHECK_REFUSED(check_product_on(vendor.plugin, DType::f32),
                  blas == "cuBLAS" ? "cublasGemmStridedBatchedEx failed with CUBLAS_STATUS_ALLOC_FAILED (3)"
                                   : "rocblas_gemm_strided_batched_ex failed with rocblas_status_memory_error (5)");
  });
}

}  // namespace
}  // namespace arrayjit::stand_in
