#pragma once

#include <nanobind/nanobind.h>

#include <memory>
#include <vector>

#include "arrayjit/jit.hpp"

namespace arrayjit::python {

namespace nb = nanobind;

/// A call's keywords as the library's arguments, with the Python objects that keep their memory alive.
class Keywords {
public:
  struct Held {
    const Parameter* parameter;
    nb::object value;
    nb::object array;  ///< The NumPy array that was made of the value.
  };

  Keywords(const Function& function, const nb::args& positional, const nb::kwargs& keywords);

  const Arguments& arguments() const { return arguments_; }
  /// For each argument but Python's own numbers.
  const std::vector<Held>& held() const { return held_; }
  /// Comes with each write to the `inout`s.
  void tell_autograd() const;

private:
  Argument argument(const Parameter& parameter, nb::handle value);

  std::vector<Held> held_;
  Arguments arguments_;
};

struct PythonFunction {
  std::shared_ptr<const Function> function;
  std::vector<const Parameter*> results;  ///< In the order declared.
  nb::object tuple_type;                  ///< Null if there is just one result.
};

nb::class_<PythonFunction> define_function(nb::module_& module);

}  // namespace arrayjit::python
