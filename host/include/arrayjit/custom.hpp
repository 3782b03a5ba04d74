#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include "arrayjit/runtime.hpp"

/// Hand-written kernels, in the language of a device's plugin.
namespace arrayjit {
namespace runtime {
struct CustomModule;
}  // namespace runtime

/// A buffer, which the kernel sees as a pointer, or a plain value.
class KernelArgument {
public:
  // Streams are ordered by what these say, so a kernel must do no more to a buffer than that.
  static KernelArgument in(const Buffer& buffer) { return {buffer, true, false}; }
  static KernelArgument out(const Buffer& buffer) { return {buffer, false, true}; }
  static KernelArgument inout(const Buffer& buffer) { return {buffer, true, true}; }

  /// A number or a struct. Its bytes are passed as they are, so it must have the very type that the kernel declares.
  template <typename T>
    requires std::is_trivially_copyable_v<T> && (!std::is_pointer_v<T>)
  KernelArgument(const T& value) {
    const auto bytes = std::as_bytes(std::span(&value, 1));
    value_.assign(bytes.begin(), bytes.end());
  }

private:
  friend class CustomModule;
  KernelArgument(const Buffer& buffer, bool is_read, bool is_written)
      : buffer_(buffer), is_read_(is_read), is_written_(is_written) {}

  std::optional<Buffer> buffer_;
  bool is_read_ = false;
  bool is_written_ = false;
  std::vector<std::byte> value_;
};

/// Counts along x, y and z.
struct Extent3 {
  std::uint32_t x = 1;
  std::uint32_t y = 1;
  std::uint32_t z = 1;
};

struct LaunchShape {
  Extent3 groups = {};                ///< The grid. With no groups, nothing runs.
  Extent3 workgroup = {};             ///< The threads of each, also called a block.
  std::uint32_t workgroup_bytes = 0;  ///< Dynamic shared memory.
};

/// Hand-written kernels on a device. A handle, like those of runtime.hpp.
class ARRAYJIT_API CustomModule : public runtime::Handle<const runtime::CustomModule> {
public:
  /// A failure carries the compiler's log. The kernel cache is not used.
  static CustomModule from_source(const Device& device, std::string_view text);
  /// A module that the vendor's tools built.
  static CustomModule from_binary(const Device& device, std::span<const std::byte> bytes);
  static CustomModule from_file(const Device& device, const std::string& path);

  /// Submits one run of a kernel to a stream of the device. It is ordered, traced and kept alive as a routine's run is.
  /// What the plugin refuses, such as an unknown name or too large a workgroup, is a failure of the stream.
  void launch(const Stream& stream, std::string kernel, const LaunchShape& shape,
              const std::vector<KernelArgument>& arguments) const;

private:
  friend runtime::Handles;
  using Handle::Handle;
};

}  // namespace arrayjit
