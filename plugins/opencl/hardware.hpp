#pragma once

#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "api.hpp"
#include "arrayjit/plugin.h"

namespace arrayjit::opencl {

/// A device that OpenCL lists. The compiler belongs to it too, so code is compiled for one of these.
class Hardware {
public:
  Hardware(const Api& api, cl_device_id id);

  /// Made on first use: a context is slow to make, and takes memory on the device.
  cl_context context() const;

  aj_device_info info() const;
  aj_target target() const;

  template <typename Value>
  Value get(cl_device_info which) const {
    return cl.GetDeviceInfo.get<Value>(id, which);
  }

  bool has_f64() const { return get<cl_device_fp_config>(CL_DEVICE_DOUBLE_FP_CONFIG) != 0; }
  /// Whether it can round the quotients and square roots of f32 correctly. OpenCL requires that only of f64.
  bool divides_exactly() const { return f32_has(CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT); }

  const Api& cl;
  const cl_device_id id;  // NOLINT(misc-misplaced-const): the handle is what stays
  const std::string name;
  /// The device's name and its platform's, since two drivers may offer one device.
  const std::string architecture;
  const bool has_faulty_optimizer;

private:
  bool f32_has(cl_device_fp_config feature) const {
    return (get<cl_device_fp_config>(CL_DEVICE_SINGLE_FP_CONFIG) & feature) != 0;
  }

  std::string fingerprint_;
  mutable std::mutex mutex_;
  mutable Owned<cl_context> context_{nullptr, nullptr};
};

/// The usable devices, GPUs first, of the platforms whose name has `platform` in it. `type` is as the option of that
/// name. Throws the reason if there is none.
std::vector<std::unique_ptr<Hardware>> find_hardware(const Api& cl, const std::string& platform,
                                                     const std::string& type);

}  // namespace arrayjit::opencl
