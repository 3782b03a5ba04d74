// Matrix products through cuBLAS and rocBLAS. check-plugin has the details of their arithmetic.

#include <sys/wait.h>
#include <unistd.h>

#include "core/settings.hpp"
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
bool gives_product(const Function& product, DType type) {
  std::vector<float> a(std::size_t{side} * side);
  std::vector<float> b(a.size());
  std::vector<float> expected(a.size());
  for (int at = 0; at < side * side; ++at) {
    a[at] = static_cast<float>(at % 101);
    b[at] = at / side == at % side ? 2 : 0;
    expected[at % side * side + at / side] = 2 * a[at];
  }
  const Results got =
      product({{"a", convert(array_of(a, {side, side}), type)}, {"b", convert(array_of(b, {side, side}), type)}});
  return elements_of<float>(got.at("c")) == expected;
}

void check_product_on(const std::string& backend, DType type) {
  CHECK(gives_product(jit(product_of(std::string(name_of(type))), {.backend = backend}), type));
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
    const ScopedVariable scratch("STAND_IN_BLAS_SCRATCH", std::to_string(settings::memory()));
    CHECK_REFUSED(check_product_on(vendor.plugin, DType::f32),
                  blas == "cuBLAS" ? "cublasGemmStridedBatchedEx failed with CUBLAS_STATUS_ALLOC_FAILED (3)"
                                   : "rocblas_gemm_strided_batched_ex failed with rocblas_status_memory_error (5)");
  });
}

TEST_CASE("the pools make room for the BLAS") {
  for_each_blas([](const Vendor& vendor, const std::string& /*blas*/) {
    constexpr std::int64_t mib = 1 << 20;
    const ScopedVariable memory("STAND_IN_MEMORY", std::to_string(4 * mib));
    const ScopedVariable scratch("STAND_IN_BLAS_SCRATCH", std::to_string(3 * mib + mib / 2));
    const Device other = Backend({.backend = vendor.plugin}).device();
    for (const std::string scheduler : {"sync_", "multicore_", "native_"}) {
      other.allocate(DType::u8, {mib / 2});
      check_product_on(scheduler + vendor.plugin, DType::f32);
    }
    const Buffer in_use = other.allocate(DType::u8, {mib / 2});
    CHECK_THROWS_AS(check_product_on(vendor.plugin, DType::f32), Error);
  });
}

TEST_CASE("the child of a fork leaves its parent's pool and BLAS alone" * doctest::test_suite("forking")) {
  for_each_blas([](const Vendor& vendor, const std::string& /*blas*/) {
    const cli::Outcome outcome = in_child([&] {
      std::optional product = jit(product_of("f32"), {.backend = vendor.plugin});
      if (!gives_product(*product, DType::f32)) throw Error("a wrong product");
      if (fork() == 0) {
        try {
          gives_product(*product, DType::f32);
        } catch (const Error& refusal) {
          product.reset();
          _exit(cli::has(refusal.what(), "fork") ? 0 : 1);
        }
        _exit(1);
      }
      int status = -1;
      wait(&status);
      if (status != 0) throw Error("the child ended with " + std::to_string(status));
      if (!gives_product(*product, DType::f32)) throw Error("a wrong product after the fork");
    });
    CHECK_MESSAGE(outcome.status == 0, outcome.err);
  });
}

TEST_CASE("once exit has begun, the pool and the BLAS are left to the driver" * doctest::test_suite("forking")) {
  for_each_blas([](const Vendor& vendor, const std::string& /*blas*/) {
    const cli::Outcome outcome = in_child([&] {
      static std::optional<Function> outlives_the_driver;
      outlives_the_driver = jit(product_of("f32"), {.backend = vendor.plugin});
      if (!gives_product(*outlives_the_driver, DType::f32)) throw Error("a wrong product");
    });
    CHECK_MESSAGE(outcome.err.starts_with("stand-in driver: leaked"), outcome.err);
  });
}

}  // namespace
}  // namespace arrayjit::stand_in
