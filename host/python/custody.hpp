#pragma once

#include <nanobind/nanobind.h>

#include <cstddef>
#include <cstdint>
#include <set>
#include <string>
#include <string_view>
#include <vector>

namespace arrayjit::python {

namespace nb = nanobind;

/// Keeps what a binding was given from changing unnoticed, in ways that take no look at its elements: a NumPy array is
/// read-only while this lives, and a tensor's version and a list's items are remembered. Needs the GIL.
///
/// A write through some other view of the memory gets past all this, and is left to the library's samples.
class Custody {
public:
  Custody() = default;
  Custody(const Custody&) = delete;
  Custody& operator=(const Custody&) = delete;
  ~Custody();

  /// `array` is the NumPy array that was made of `value`. The name outlives this.
  void add(const std::string& name, nb::handle value, nb::handle array, bool is_inout);

  void require_unchanged();
  void require_unchanged(std::string_view name);

  /// Tells autograd, and other bindings of the same arrays, that this one writes its `inout`s.
  void note_writes();

  bool updates(nb::handle value) const;

  /// Whether anything but the binding refers to the memory of an `inout`.
  bool can_inouts_be_seen() const;

  /// Whether a NumPy array is read-only just because it is in custody.
  static bool has_locked(nb::handle array);

private:
  /// A locked NumPy array, or a tensor.
  struct Versioned {
    const std::string* name;
    nb::object value;
    std::int64_t version;
  };

  struct Item {
    const std::string* name;
    nb::list list;
    std::size_t length;
    std::size_t position;
    nb::object value;
  };

  void keep(const std::string& name, nb::handle value, std::size_t most_items);
  void lock(const std::string& name, nb::handle array);
  void look_for_changes();

  std::vector<Versioned> versioned_;
  std::vector<Item> items_;
  std::vector<nb::handle> inout_arrays_;  ///< The binding holds them.
  std::vector<nb::object> inout_tensors_;
  std::set<std::string_view> changed_;
};

}  // namespace arrayjit::python
