#pragma once

#include <memory>
#include <optional>
#include <utility>

#include "arrayjit/plugin.h"
#include "core/fork.hpp"

namespace arrayjit::backends {

/// Throws a plugin's failure as an `Error`, and releases it.
void check(aj_error* error);

/// Queues and memory of a plugin's own come from a driver, which neither survives a fork nor outlasts `exit`.
inline bool has_driver(const aj_plugin& table) { return table.create_queue != nullptr || table.allocate != nullptr; }

/// Comes before starting a plugin. A driver belongs to the first process that starts any.
void claim_driver(const aj_plugin& table);
/// For `exit`, which may tear a driver down before it destroys the last handles.
void abandon_drivers();
/// Whether the plugin has a driver that was abandoned, or belongs to a parent of this process. What such a plugin made
/// is left for the system to free.
bool is_abandoned(const aj_plugin& table);
void refuse_if_abandoned(const aj_plugin& table);

/// For a short call that may hold a lock of the plugin's, or of the dynamic loader. A child has no use for a driver's.
std::optional<ForkDelay> delay_forks_for(const aj_plugin& table);

/// A share in something that a plugin made. The last share releases it, and only then lets go of what it was made from.
template <typename T>
struct Handle {
  const aj_plugin* table = nullptr;  ///< Has every slot that this host knows; those that the plugin lacks are null.
  std::shared_ptr<T> object;

  /// For a call to the plugin. Throws if that is abandoned.
  T* get() const {
    refuse_if_abandoned(*table);
    return object.get();
  }

  /// Takes charge of something made from this one.
  template <typename Child, typename Release>
  Handle<Child> adopt(Child* child, Release release) const {
    return {table, {child, [plugin = table, parent = object, release](Child* last) {
                      if (!is_abandoned(*plugin)) release(last);
                    }}};
  }
};

}  // namespace arrayjit::backends
