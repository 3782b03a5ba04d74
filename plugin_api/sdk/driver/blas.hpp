#pragma once

#include <memory>
#include <string>

#include "sdk/driver/vendor.hpp"

namespace arrayjit::sdk {

/// A vendor's BLAS. Its matrices lie by columns, so each product is made as its transpose: b first, and then a.
class GpuBlas : public VendorCalls {
public:
  using VendorCalls::VendorCalls;

  /// As `aj_plugin.accept_product`, for sizes that `fits_blas`.
  virtual const char* accept(const std::string& architecture, const aj_product& product) const = 0;

  // The GPU is bound for these, and when a handle is released.
  /// A handle has scratch memory, which two streams must not share.
  virtual std::shared_ptr<void> handle_for(Gpu::Opaque stream) const = 0;
  virtual void multiply(void* handle, const aj_product& product, const void* a, const void* b, void* c) const = 0;

protected:
  /// An alpha or a beta, in the type of the product's sums.
  template <int Value>
  static const void* scalar_for(const aj_product& product) {
    static constexpr float narrow = Value;
    static constexpr double wide = Value;
    return product.factor_type == AJ_FACTOR_F64 ? static_cast<const void*>(&wide) : &narrow;
  }
};

}  // namespace arrayjit::sdk
