#include "blas.hpp"

#include <array>
#include <stdexcept>

#include "measure.hpp"

namespace arrayjit::benchmark {

/// The two vendors' calls take the same arguments, so no header of either is needed.
struct BlasNames {
  const char* plugin;
  const char* name;
  const char* usual_folder;
  const char* library;
  const char* runtime_library;
  const char* runtime_prefix;
  const char* create;
  const char* destroy;
  const char* sgemm;
  int no_transpose;
};

namespace {

constexpr std::array<BlasNames, 2> vendors{{
    {"cuda", "cuBLAS", "/usr/local/cuda/lib64", "libcublas.so", "libcudart.so", "cuda", "cublasCreate_v2",
     "cublasDestroy_v2", "cublasSgemm_v2", 0},
    {"hip", "rocBLAS", "/opt/rocm/lib", "librocblas.so", "libamdhip64.so", "hip", "rocblas_create_handle",
     "rocblas_destroy_handle", "rocblas_sgemm", 111},
}};

// Kinds of Memcpy.
constexpr int host_to_device = 1;
constexpr int device_to_host = 2;

const BlasNames& names_for(const Backend& backend) {
  const std::string name = backend.name();
  for (const BlasNames& names : vendors) {
    if (name.substr(name.find('_') + 1).starts_with(names.plugin)) return names;
  }
  throw Error("only cuda and hip have a vendor's BLAS to compare with");
}

/// Without a developer's package there is no plain name, so this tries each version, the newest first.
sdk::VendorLibrary open_newest(const std::string& library, const std::string& usual_folder) {
  constexpr int newest_version = 15;
  for (int version = newest_version; version >= 0; --version) {
    try {
      return {library, sdk::places_of(library + "." + std::to_string(version), "", usual_folder)};
    } catch (const std::runtime_error&) {  // The last attempt gives the reason.
    }
  }
  return {library, sdk::places_of(library, "", usual_folder)};
}

template <typename... Arguments>
void call(const sdk::VendorLibrary& library, const std::string& function, Arguments... arguments) {
  const int status = library.find<int(Arguments...)>(function.c_str())(arguments...);
  if (status != 0) throw Error(function + " failed with status " + std::to_string(status));
}

std::size_t bytes_of(const Array& array) { return array.size() * sizeof(float); }

}  // namespace

template <typename... Arguments>
void Blas::call_runtime(const std::string& function, Arguments... arguments) const {
  call(runtime_, names_.runtime_prefix + function, arguments...);
}

Blas::Blas(const Backend& backend)
    : names_(names_for(backend)),
      blas_(open_newest(names_.library, names_.usual_folder)),
      runtime_(open_newest(names_.runtime_library, names_.usual_folder)) {
  call_runtime("SetDevice", backend.device().ordinal());
  void* handle = nullptr;
  call(blas_, names_.create, &handle);  // Its default mode is plain f32.
  handle_ = {handle, blas_.find<int(void*)>(names_.destroy)};
}

std::string Blas::name() const { return names_.name; }

std::shared_ptr<void> Blas::upload(const Array& array) const {
  void* address = nullptr;
  call_runtime("Malloc", &address, bytes_of(array));
  std::shared_ptr<void> memory(address,
                               runtime_.find<int(void*)>((names_.runtime_prefix + std::string("Free")).c_str()));
  call_runtime("Memcpy", address, array.data(), bytes_of(array), host_to_device);
  return memory;
}

double Blas::time_product(const Array& a, const Array& b, double seconds_per_batch) const {
  const Array product(DType::f32, a.shape());
  const std::shared_ptr<void> left = upload(a);
  const std::shared_ptr<void> right = upload(b);
  const std::shared_ptr<void> result = upload(product);
  const auto n = static_cast<int>(a.shape()[0]);
  const float one = 1;
  const float zero = 0;
  // BLAS takes these for their transposes, so the operands change places.
  const auto multiply = [&] {
    call(blas_, names_.sgemm, handle_.get(), names_.no_transpose, names_.no_transpose, n, n, n, &one, right.get(), n,
         left.get(), n, &zero, result.get(), n);
  };
  multiply();
  call_runtime("Memcpy", product.writable_data(), result.get(), bytes_of(product), device_to_host);
  require_product(product, a, b);
  return seconds_each(
      multiply, [&] { call_runtime("DeviceSynchronize"); }, seconds_per_batch);
}

}  // namespace arrayjit::benchmark
