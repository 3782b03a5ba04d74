#pragma once

#include <memory>
#include <string>

#include "arrayjit/arrayjit.hpp"
#include "sdk/vendor_library.hpp"

namespace arrayjit::benchmark {

struct BlasNames;

/// cuBLAS or rocBLAS, opened at run time, with memory of its own from the vendor's runtime.
class Blas {
public:
  /// The one that goes with this backend, on the same device. Throws the reason if it cannot be used here.
  explicit Blas(const Backend& backend);

  std::string name() const;
  /// Multiplies square f32 matrices, checks the result, and gives the seconds that one product takes.
  double time_product(const Array& a, const Array& b, double seconds_per_batch) const;

private:
  template <typename... Arguments>
  void call_runtime(const std::string& function, Arguments... arguments) const;
  std::shared_ptr<void> upload(const Array& array) const;

  const BlasNames& names_;
  sdk::VendorLibrary blas_;
  sdk::VendorLibrary runtime_;
  std::shared_ptr<void> handle_;
};

}  // namespace arrayjit::benchmark
