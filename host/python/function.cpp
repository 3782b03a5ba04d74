#include "function.hpp"

#include <nanobind/stl/string.h>

#include <algorithm>
#include <complex>
#include <string>
#include <utility>

#include "arrays.hpp"
#include "gil.hpp"
#include "torch.hpp"
#include "values.hpp"

namespace arrayjit::python {
namespace {

/// `make_tuple_type` makes a named tuple's class from its names.
void make_function(PythonFunction* place, nb::handle source, nb::handle backend, nb::handle threads, nb::handle config,
                   nb::handle make_tuple_type) {
  const std::string_view text = text_of(source, "source");
  const Options options = options_from(backend, threads, config);
  PythonFunction made{held_without_gil([&] { return jit(text, options); }), {}, {}};
  nb::list names;
  for (const Parameter& parameter : made.function->parameters()) {
    if (parameter.kind != Parameter::Kind::out && parameter.kind != Parameter::Kind::inout) continue;
    made.results.push_back(&parameter);
    names.append(parameter.name);
  }
  if (made.results.size() != 1) made.tuple_type = stopping_at_exit([&] { return make_tuple_type(*names); });
  new (place) PythonFunction(std::move(made));
}

/// Gives one array, or a named tuple. An `inout` comes back as the array that was given.
nb::object call_function(const PythonFunction& self, const nb::args& positional, const nb::kwargs& keywords) {
  const Keywords given(*self.function, positional, keywords);
  given.tell_autograd();
  Results results = without_gil([&] { return (*self.function)(given.arguments()); });

  const auto array = [&](const Parameter* result) {
    const auto callers = std::ranges::find(given.held(), result, &Keywords::Held::parameter);
    return callers != given.held().end() ? callers->array : to_numpy(std::move(results.at(result->name)));
  };
  if (self.results.size() == 1) return array(self.results.front());
  nb::list arrays;
  for (const Parameter* result : self.results) arrays.append(array(result));
  // As `tuple.__new__(type, arrays)`, which spares running the class's own constructor in the interpreter.
  auto* type = reinterpret_cast<PyTypeObject*>(self.tuple_type.ptr());
  PyObject* tuple = PyTuple_Type.tp_new(type, nb::make_tuple(arrays).ptr(), nullptr);
  if (tuple == nullptr) throw nb::python_error();
  return nb::steal(tuple);
}

std::string explain_function(const PythonFunction& self, const nb::args& positional, const nb::kwargs& keywords) {
  const Keywords given(*self.function, positional, keywords);
  return without_gil([&] { return self.function->explain(given.arguments()); });
}

}  // namespace

Keywords::Keywords(const Function& function, const nb::args& positional, const nb::kwargs& keywords) {
  if (!positional.empty()) throw Error("a program takes its arguments by name, as in f(x=x)");
  held_.reserve(keywords.size());
  for (const auto keyword : keywords) {
    const Parameter& parameter = function.parameter(text_of(keyword.first, "a keyword"));
    const auto name = [&] { return "'" + parameter.name + "'"; };
    arguments_.emplace(parameter.name, naming(name, [&] { return argument(parameter, keyword.second); }));
  }
}

Argument Keywords::argument(const Parameter& parameter, nb::handle value) {
  if (PyFloat_CheckExact(value.ptr())) return PyFloat_AS_DOUBLE(value.ptr());
  if (PyComplex_CheckExact(value.ptr())) {
    return std::complex(PyComplex_RealAsDouble(value.ptr()), PyComplex_ImagAsDouble(value.ptr()));
  }
  if (PyBool_Check(value.ptr())) return value.is(Py_True);
  if (std::int64_t whole = 0; PyLong_CheckExact(value.ptr()) && nb::try_cast(value, whole)) return whole;
  return view_of(held_.emplace_back(Held{&parameter, nb::borrow(value), as_numpy(value, use_of(parameter))}).array);
}

void Keywords::tell_autograd() const {
  for (const auto& [parameter, value, array] : held_) {
    if (parameter->kind == Parameter::Kind::inout && !value.is(array) && is_tensor(value))
      tell_autograd_of_write(value);
  }
}

nb::class_<PythonFunction> define_function(nb::module_& module) {
  const auto any = nb::arg().none();
  return nb::class_<PythonFunction>(module, "Function")
      .def("__init__", &make_function, any, any, any, any, any)
      .def("__call__", &call_function, "Runs every routine, and returns one array or a named tuple of them.")
      .def("explain", &explain_function, "What is fused, stored and tiled, and why.")
      .def_prop_ro(
          "backend", [](const PythonFunction& self) { return self.function->backend(); },
          "The one in use, with its scheduler.");
}

}  // namespace arrayjit::python
