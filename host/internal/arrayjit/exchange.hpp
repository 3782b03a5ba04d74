#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <set>
#include <string>

#include "arrayjit/export.hpp"
#include "arrayjit/jit.hpp"

/// Calls on arrays that are in a device's memory, and belong to other libraries. Such an `Array` is a *resident*: its
/// `data` is an address on the device, which the host must not touch.
namespace arrayjit::internal {

/// The names of the arguments that are residents.
using Residents = std::set<std::string, std::less<>>;

/// A function's dealings with the other libraries on its device. Any thread may use it.
class ARRAYJIT_API Exchange {
public:
  /// DLPack's `DLDevice`.
  struct Place {
    std::int32_t type;
    std::int32_t id;

    bool operator==(const Place&) const = default;
  };

  virtual ~Exchange() = default;

  /// Throws, with the reason, if the device's memory cannot be shared.
  virtual Place place() const = 0;
  /// For `__dlpack__`. A call comes after all that this stream has been told to wait for.
  virtual std::int64_t stream() const = 0;

  /// As the function's own call, and it too waits. Each result for which no array is given is a new resident.
  virtual Results call(Arguments arguments, Residents residents) const = 0;
  /// A copy of a dense resident that no one is writing.
  virtual Array to_host(const Array& resident) const = 0;
  /// Holds a result for another library, which may let go while its kernels still use it. So dropping this waits for
  /// the whole device.
  virtual std::shared_ptr<const void> lend(Array result) const = 0;
};

/// Null unless the function's plugin can share memory.
ARRAYJIT_API std::shared_ptr<const Exchange> exchange_of(const Function& function);

}  // namespace arrayjit::internal
