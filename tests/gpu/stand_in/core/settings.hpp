#pragma once

#include <cstdint>
#include <cstdlib>
#include <string>

/// How tests shape the emulated machine. Each is read afresh when it is needed.
namespace arrayjit::stand_in::settings {

inline std::string text(const char* name, const std::string& otherwise) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : otherwise;
}

inline int devices() { return std::stoi(text("STAND_IN_DEVICES", "2")); }
inline std::string architecture(const std::string& usual) { return text("STAND_IN_ARCHITECTURE", usual); }
/// Bytes on each device.
inline std::uint64_t memory() { return std::stoull(text("STAND_IN_MEMORY", "8589934592")); }
/// Blocks, warps and threads take turns from the last to the first. A missing barrier may show in only one order.
inline bool descending() { return text("STAND_IN_ORDER", "ascending") == "descending"; }
/// Kernels launched now will fault when they come to run.
inline bool launches_fault() { return text("STAND_IN_FAULT", "") == "launch"; }
/// Bytes that must be free on a device for cuBLAS or rocBLAS to multiply there.
inline std::uint64_t blas_scratch() { return std::stoull(text("STAND_IN_BLAS_SCRATCH", "0")); }
/// The driver is of the major version before the compiler's.
inline bool driver_is_old() { return text("STAND_IN_FAULT", "") == "old_driver"; }
/// HIP's last error is that of the last call that failed, and "not ready" is no failure, as in ROCm 7. Otherwise it is
/// the status of the last call, as in ROCm 5.
inline bool keeps_only_errors() { return text("STAND_IN_LAST_ERROR", "any_call") == "failed_call"; }

}  // namespace arrayjit::stand_in::settings
