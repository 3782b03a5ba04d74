#pragma once

#include <cstdint>
#include <stdexcept>
#include <string>

/// An emulated GPU, which the stand-ins for each vendor's libraries are thin layers over.
namespace arrayjit::stand_in {

/// Each vendor has its own number and name for these.
enum class Status : std::uint8_t {
  success,
  not_ready,
  not_initialized,
  no_device,
  old_driver,
  invalid_device,
  invalid_value,
  invalid_context,
  destroyed_context,
  invalid_handle,
  out_of_memory,
  invalid_image,
  wrong_architecture,
  no_such_file,
  no_such_kernel,
  peer_already_enabled,
  peer_not_enabled,
  unsupported_limit,
  illegal_address,
  misaligned_address,
  launch_failed
};

/// Why a call fails. Drivers give only a status, so the reason goes to standard error, for whoever debugs a test.
struct Refusal : std::runtime_error {
  Refusal(Status status, const std::string& reason) : std::runtime_error(reason), status(status) {}

  Status status;
};

inline void require(bool condition, Status otherwise, const char* reason) {
  if (!condition) throw Refusal(otherwise, reason);
}

}  // namespace arrayjit::stand_in
