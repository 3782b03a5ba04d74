#include "function.hpp"

#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <algorithm>
#include <array>
#include <complex>
#include <optional>
#include <string>
#include <utility>

#include "arrays.hpp"
#include "device_array.hpp"
#include "gil.hpp"
#include "torch.hpp"
#include "values.hpp"

namespace arrayjit::python {
namespace {

/// `make_tuple_type` makes a named tuple's class from its names.
PythonFunction python_function(std::shared_ptr<const Function> function, nb::handle make_tuple_type) {
  PythonFunction made{std::move(function), {}, {}, {}};
  made.exchange = internal::exchange_of(*made.function);
  nb::list names;
  for (const Parameter& parameter : made.function->parameters()) {
    if (parameter.kind == Parameter::Kind::in || parameter.kind == Parameter::Kind::inout)
      made.inputs.push_back(&parameter);
    if (!is_written(parameter)) continue;
    made.results.push_back(&parameter);
    names.append(parameter.name);
  }
  if (made.results.size() != 1) made.tuple_type = stopping_at_exit([&] { return make_tuple_type(*names); });
  return made;
}

void make_function(PythonFunction* place, nb::handle source, nb::handle name, nb::handle backend, nb::handle threads,
                   nb::handle config, nb::handle make_tuple_type) {
  const std::string_view text = text_of(source, "source");
  Options options = options_from(backend, threads, config);
  options.source_name = text_of(name, "the source's path");
  new (place) PythonFunction(python_function(held_without_gil([&] { return jit(text, options); }), make_tuple_type));
}

/// A vjp whose gradients have that `prefix` and leave out the `unused` results, or with None, a vmap.
void derive_function(PythonFunction* place, const PythonFunction& from, nb::handle inputs, nb::handle prefix,
                     nb::handle unused, nb::handle make_tuple_type) {
  std::vector<std::string> names;
  for (const nb::handle name : inputs) names.emplace_back(text_of(name, "an input's name"));
  std::vector<std::string> results;
  for (const nb::handle name : unused) results.emplace_back(text_of(name, "a result's name"));
  const auto gradients = nb::cast<std::optional<std::string>>(prefix);
  const auto derive = [&] {
    return gradients ? internal::vjp(*from.function, names, *gradients, results)
                     : internal::vmap(*from.function, names);
  };
  new (place) PythonFunction(python_function(held_without_gil(derive), make_tuple_type));
}

/// Gives one array, or a named tuple. A result for which an array was given comes back as that array. The others
/// are on the device if any argument is.
nb::object call_function(const PythonFunction& self, const nb::args& positional, const nb::kwargs& keywords) {
  const Keywords given(self, positional, keywords, self.exchange.get());
  const internal::Residents& residents = given.residents();
  given.tell_autograd();
  Results results = without_gil([&] {
    return residents.empty() ? (*self.function)(given.arguments()) : self.exchange->call(given.arguments(), residents);
  });

  const auto array = [&](const Parameter* result) {
    const auto callers = std::ranges::find(given.held(), result, &Keywords::Held::parameter);
    if (callers != given.held().end()) return residents.contains(result->name) ? callers->value : callers->array;
    Array& made = results.at(result->name);
    const bool is_resident = !residents.empty() && result->kind == Parameter::Kind::out;
    return is_resident ? to_device_array(std::move(made), self.exchange) : to_numpy(std::move(made));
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
  const Keywords given(self, positional, keywords);
  return without_gil([&] { return self.function->explain(given.arguments()); });
}

/// The shape and the dtype of each result, by name.
nb::dict result_types(const PythonFunction& self, const nb::args& positional, const nb::kwargs& keywords) {
  const Keywords given(self, positional, keywords);
  const auto types = without_gil([&] { return self.function->array_types(given.arguments()); });
  nb::dict results;
  for (const Parameter* result : self.results) {
    const ArrayType& type = types.at(result->name);
    results[nb::cast(result->name)] = nb::make_tuple(nb::tuple(nb::cast(type.shape)), to_numpy_dtype(type.dtype));
  }
  return results;
}

/// For each, its name, kind, type, rank, and whether it has a default.
nb::list list_parameters(const PythonFunction& self) {
  constexpr std::array kinds{"in", "out", "inout", "size", "index"};
  nb::list parameters;
  for (const auto& [name, kind, type, rank, has_default] : self.function->parameters()) {
    const std::string spelt(type ? name_of(*type) : "");
    parameters.append(nb::make_tuple(name, kinds.at(static_cast<std::size_t>(kind)), spelt, rank, has_default));
  }
  return parameters;
}

}  // namespace

Keywords::Keywords(const PythonFunction& function, const nb::args& positional, const nb::kwargs& keywords,
                   const internal::Exchange* exchange)
    : exchange_(exchange) {
  if (positional.size() > function.inputs.size()) {
    throw internal::TypeError("too many arguments by position: " + std::to_string(positional.size()) +
                              ", where the program's inputs take " + std::to_string(function.inputs.size()) +
                              "; sizes, indices and outs go by name");
  }
  held_.reserve(positional.size() + keywords.size());
  for (std::size_t i = 0; i < positional.size(); ++i) add(*function.inputs[i], positional[i]);
  for (const auto [name, value] : keywords) add(function.function->parameter(text_of(name, "a keyword")), value);
}

void Keywords::add(const Parameter& parameter, nb::handle value) {
  const auto name = [&] { return "'" + parameter.name + "'"; };
  if (!arguments_.emplace(parameter.name, naming(name, [&] { return argument(parameter, value); })).second)
    throw internal::TypeError(name() + " is given both by position and by name");
}

Argument Keywords::argument(const Parameter& parameter, nb::handle value) {
  if (PyFloat_CheckExact(value.ptr())) return PyFloat_AS_DOUBLE(value.ptr());
  if (PyComplex_CheckExact(value.ptr())) {
    return std::complex(PyComplex_RealAsDouble(value.ptr()), PyComplex_ImagAsDouble(value.ptr()));
  }
  if (PyBool_Check(value.ptr())) return value.is(Py_True);
  if (std::int64_t whole = 0; PyLong_CheckExact(value.ptr()) && nb::try_cast(value, whole)) return whole;
  if (auto resident = exchange_ != nullptr ? as_resident(value, use_of(parameter), *exchange_) : std::nullopt) {
    residents_.insert(parameter.name);
    held_.push_back({&parameter, nb::borrow(value), std::move(resident->owner)});
    return std::move(resident->array);
  }
  return view_of(held_.emplace_back(Held{&parameter, nb::borrow(value), as_numpy(value, use_of(parameter))}).array);
}

void Keywords::tell_autograd() const {
  for (const auto& [parameter, value, array] : held_) {
    if (is_written(*parameter) && !value.is(array) && is_tensor(value)) tell_autograd_of_write(value);
  }
}

nb::class_<PythonFunction> define_function(nb::module_& module) {
  const auto any = nb::arg().none();
  return nb::class_<PythonFunction>(module, "Function")
      .def("__init__", &make_function, any, any, any, any, any, any)
      .def("__init__", &derive_function, nb::arg(), any, any, any, any)
      .def("_result_types", &result_types)
      .def("_parameters", &list_parameters)
      .def("__call__", &call_function, "Runs every routine, and returns one array or a named tuple of them.")
      .def("explain", &explain_function, "What is fused, stored and tiled, and why.")
      .def_prop_ro(
          "backend", [](const PythonFunction& self) { return self.function->backend(); },
          "The one in use, with its scheduler.");
}

}  // namespace arrayjit::python
