#pragma once

#include <memory>
#include <utility>

#include "arrayjit/plugin.h"

namespace arrayjit::backends {

/// Throws a plugin's failure as an `Error`, and releases it.
void check(aj_error* error);

/// Queues and memory of a plugin's own come from a driver, which neither survives a fork nor outlasts `exit`.
inline bool has_driver(const aj_plugin& table) { return table.create_queue != nullptr || table.allocate != nullptr; }

/// For `exit`, which may tear a driver down before it destroys the last handles. From now on, what a plugin with a
/// driver has made is left for the system to free.
void abandon_drivers();
bool is_abandoned(const aj_plugin& table);

/// A share in something that a plugin made. The last share releases it, and only then lets go of what it was made from.
template <typename T>
struct Handle {
  const aj_plugin* table = nullptr;  ///< Has every slot that this host knows; those that the plugin lacks are null.
  std::shared_ptr<T> object;

  T* get() const { return object.get(); }

  /// Takes charge of something made from this one.
  template <typename Child, typename Release>
  Handle<Child> adopt(Child* child, Release release) const {
    return {table, {child, [plugin = table, parent = object, release](Child* last) {
                      if (!is_abandoned(*plugin)) release(last);
                    }}};
  }
};

}  // namespace arrayjit::backends
