#pragma once

#include <nanobind/nanobind.h>

#include <memory>
#include <vector>

#include "arrayjit/exchange.hpp"
#include "arrayjit/jit.hpp"

namespace arrayjit::python {

namespace nb = nanobind;

struct PythonFunction {
  std::shared_ptr<const Function> function;
  std::vector<const Parameter*> inputs;                     ///< In the order declared.
  std::vector<const Parameter*> results;                    ///< Likewise.
  nb::object tuple_type;                                    ///< Null if there is just one result.
  std::shared_ptr<const internal::Exchange> exchange = {};  ///< Null unless it takes arrays on its device.
};

/// A call's arguments by name, as the library takes them, with the Python objects that keep their memory alive.
class Keywords {
public:
  struct Held {
    const Parameter* parameter;
    nb::object value;
    nb::object array;  ///< The NumPy array that was made of the value. For a resident, what keeps its memory.
  };

  /// Only with an `exchange` may any be on a device.
  Keywords(const PythonFunction& function, const nb::args& positional, const nb::kwargs& keywords,
           const internal::Exchange* exchange = nullptr);

  const Arguments& arguments() const { return arguments_; }
  const internal::Residents& residents() const { return residents_; }
  /// For each argument but Python's own numbers.
  const std::vector<Held>& held() const { return held_; }
  /// Comes with each write to the results among them.
  void tell_autograd() const;

private:
  void add(const Parameter& parameter, nb::handle value);
  Argument argument(const Parameter& parameter, nb::handle value);

  const internal::Exchange* exchange_;
  std::vector<Held> held_;
  Arguments arguments_;
  internal::Residents residents_;
};

nb::class_<PythonFunction> define_function(nb::module_& module);

}  // namespace arrayjit::python
