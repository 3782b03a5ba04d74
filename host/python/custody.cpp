#include "custody.hpp"

#include <algorithm>
#include <unordered_map>

#include "arrayjit/error.hpp"
#include "numpy.hpp"
#include "torch.hpp"

namespace arrayjit::python {
namespace {

/// Of a list, as the library has it for an array. Those of a longer one are taken at even steps.
constexpr std::size_t most_remembered_items = 1024;

struct Lock {
  int holders = 0;
  std::int64_t version = 0;  ///< Advances as bindings write to the array.
};

/// By NumPy array. Guarded by the GIL.
std::unordered_map<PyObject*, Lock> array_locks;

std::int64_t present_version(nb::handle value) {
  const auto lock = array_locks.find(value.ptr());
  return lock == array_locks.end() ? version_of(value) : lock->second.version;
}

}  // namespace

Custody::~Custody() {
  for (const Versioned& each : versioned_) {
    const auto lock = array_locks.find(each.value.ptr());
    if (lock == array_locks.end() || --lock->second.holders > 0) continue;
    array_locks.erase(lock);
    PyArray_ENABLEFLAGS(ndarray(each.value), NPY_ARRAY_WRITEABLE);
  }
}

void Custody::add(const std::string& name, nb::handle value, nb::handle array, bool is_inout) {
  if (PyArray_ImportNumPyAPI() < 0) throw nb::python_error();
  if (is_inout) {
    // Its base stays writable, or no second binding could be given another such view of it.
    lock(name, array);
    inout_arrays_.push_back(array);
    if (is_tensor(value)) inout_tensors_.push_back(nb::borrow(value));
  } else {
    keep(name, array, 0);
  }
  if (!value.is(array)) keep(name, value, most_remembered_items);
}

void Custody::keep(const std::string& name, nb::handle value, std::size_t most_items) {
  if (PyArray_Check(value.ptr())) {
    lock(name, value);
    // A reshaped or transposed array is a view of all of its base. Of a larger base, the rest is not ours to lock.
    PyObject* base = PyArray_BASE(ndarray(value));
    if (base != nullptr && PyArray_Check(base) && PyArray_NBYTES(ndarray(base)) == PyArray_NBYTES(ndarray(value))) {
      keep(name, base, 0);
    }
  } else if (PyList_Check(value.ptr()) || PyTuple_Check(value.ptr())) {
    const std::size_t length = nb::len(value);
    const std::size_t count = std::min(length, most_items);
    for (std::size_t i = 0; i < count; ++i) {
      const std::size_t position = i * length / count;
      const nb::object item = value[position];
      if (PyList_Check(value.ptr())) items_.push_back({&name, nb::borrow<nb::list>(value), length, position, item});
      if (!PyFloat_Check(item.ptr()) && !PyLong_Check(item.ptr())) keep(name, item, most_items / count);
    }
  } else if (is_tensor(value) && has_own_version(value)) {
    versioned_.push_back({&name, nb::borrow(value), version_of(value)});
  }
}

void Custody::lock(const std::string& name, nb::handle array) {
  if (!PyArray_ISWRITEABLE(ndarray(array)) && !has_locked(array)) return;
  Lock& lock = array_locks[array.ptr()];
  versioned_.push_back({&name, nb::borrow(array), lock.version});
  ++lock.holders;
  PyArray_CLEARFLAGS(ndarray(array), NPY_ARRAY_WRITEABLE);
}

bool Custody::has_locked(nb::handle array) { return array_locks.contains(array.ptr()); }

void Custody::look_for_changes() {
  for (const Versioned& each : versioned_) {
    if (present_version(each.value) != each.version) changed_.insert(*each.name);
  }
  for (const Item& item : items_) {
    if (item.list.size() != item.length || PyList_GET_ITEM(item.list.ptr(), item.position) != item.value.ptr()) {
      changed_.insert(*item.name);
    }
  }
}

void Custody::require_unchanged() {
  look_for_changes();
  if (!changed_.empty()) require_unchanged(*changed_.begin());
}

void Custody::require_unchanged(std::string_view name) {
  look_for_changes();
  if (changed_.contains(name)) throw Error("'" + std::string(name) + "' has changed since it was bound; bind it again");
}

void Custody::note_writes() {
  if (inout_arrays_.empty()) return;
  look_for_changes();
  for (const nb::handle array : inout_arrays_) ++array_locks.at(array.ptr()).version;
  for (const nb::object& tensor : inout_tensors_) tell_autograd_of_write(tensor);
  for (Versioned& each : versioned_) each.version = present_version(each.value);
}

bool Custody::updates(nb::handle value) const {
  const auto is_it = [&](nb::handle inout) { return inout.is(value); };
  return std::ranges::any_of(inout_arrays_, is_it) || std::ranges::any_of(inout_tensors_, is_it);
}

bool Custody::can_inouts_be_seen() const {
  return std::ranges::any_of(inout_arrays_, [](nb::handle array) {
    constexpr Py_ssize_t own_references = 2;  // The binding's, and the one in `versioned_`.
    return !PyArray_CHKFLAGS(ndarray(array), NPY_ARRAY_OWNDATA) || Py_REFCNT(array.ptr()) > own_references ||
           reinterpret_cast<PyArrayObject_fields*>(array.ptr())->weakreflist != nullptr;
  });
}

}  // namespace arrayjit::python
