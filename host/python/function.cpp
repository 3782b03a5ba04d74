#include "function.hpp"

#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <exception>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "arrayjit/jit.hpp"
#include "arrays.hpp"
#include "gil.hpp"
#include "values.hpp"

namespace arrayjit::python {
namespace {

/// A call's keywords as the library's arguments, with the Python objects that keep their memory alive.
class Keywords {
public:
  Keywords(const Function& function, const nb::args& positional, const nb::kwargs& keywords) {
    if (!positional.empty()) throw Error("a program takes its arguments by name, as in f(x=x)");
    held_.reserve(keywords.size());
    for (const auto& [key, value] : keywords) add(function.parameter(text_of(key, "a keyword")), value);
  }

  const Arguments& arguments() const { return arguments_; }

  /// Null unless an array was given for it.
  nb::handle array_for(const Parameter& parameter) const {
    for (const auto& [given_for, array] : held_) {
      if (given_for == &parameter) return array;
    }
    return {};
  }

private:
  void add(const Parameter& parameter, nb::handle value) {
    arguments_.emplace(parameter.name,
                       naming([&] { return "'" + parameter.name + "'"; }, [&] { return argument(parameter, value); }));
  }

  Argument argument(const Parameter& parameter, nb::handle value) {
    if (PyFloat_CheckExact(value.ptr())) return PyFloat_AS_DOUBLE(value.ptr());
    if (PyBool_Check(value.ptr())) return value.is(Py_True);
    if (std::int64_t whole = 0; PyLong_CheckExact(value.ptr()) && nb::try_cast(value, whole)) return whole;
    const bool is_updated = parameter.kind == Parameter::Kind::inout;
    return view_of(held_.emplace_back(&parameter, is_updated ? as_shared_numpy(value) : as_numpy(value)).second);
  }

  std::vector<std::pair<const Parameter*, nb::object>> held_;
  Arguments arguments_;
};

class PythonFunction {
public:
  /// `tuple_type` makes a named tuple's class from its names.
  PythonFunction(std::shared_ptr<const Function> function, nb::handle tuple_type) : function_(std::move(function)) {
    nb::list names;
    for (const Parameter& parameter : function_->parameters()) {
      if (parameter.kind != Parameter::Kind::out && parameter.kind != Parameter::Kind::inout) continue;
      results_.push_back(&parameter);
      names.append(parameter.name);
    }
    if (results_.size() != 1) tuple_type_ = stopping_at_exit([&] { return tuple_type(*names); });
  }

  const Function& function() const { return *function_; }

  nb::object call(const nb::args& positional, const nb::kwargs& keywords) const {
    const Keywords given(*function_, positional, keywords);
    return package(without_gil([&] { return (*function_)(given.arguments()); }), given);
  }

  std::string explain(const nb::args& positional, const nb::kwargs& keywords) const {
    const Keywords given(*function_, positional, keywords);
    return without_gil([&] { return function_->explain(given.arguments()); });
  }

  /// One array, or a named tuple. An `inout` comes back as the array that was given.
  nb::object package(Results results, const Keywords& given) const {
    const auto array = [&](const Parameter* result) {
      const nb::handle callers = given.array_for(*result);
      return callers ? nb::borrow(callers) : to_numpy(std::move(results.at(result->name)));
    };
    if (results_.size() == 1) return array(results_.front());
    nb::list arrays;
    for (const Parameter* result : results_) arrays.append(array(result));
    // As `tuple.__new__(type, arrays)`, which spares running the class's own constructor in the interpreter.
    auto* type = reinterpret_cast<PyTypeObject*>(tuple_type_.ptr());
    PyObject* tuple = PyTuple_Type.tp_new(type, nb::make_tuple(arrays).ptr(), nullptr);
    if (tuple == nullptr) throw nb::python_error();
    return nb::steal(tuple);
  }

private:
  std::shared_ptr<const Function> function_;
  std::vector<const Parameter*> results_;  ///< In the order declared.
  nb::object tuple_type_;
};

class PythonBinding {
public:
  PythonBinding(PythonFunction function, const nb::args& positional, const nb::kwargs& keywords)
      : function_(std::move(function)),
        given_(function_.function(), positional, keywords),
        binding_(held_without_gil([&] { return function_.function().bind(given_.arguments()); })) {}
  PythonBinding(const PythonBinding&) = delete;
  PythonBinding& operator=(const PythonBinding&) = delete;

  /// Routines that are still running use the arrays that are about to be let go.
  ~PythonBinding() {
    try {
      wait();
    } catch (const std::exception&) {
      // They have stopped, and nobody is left to be told why.
    }
  }

  std::vector<std::string> routines() const { return binding_->routines(); }

  void run(nb::handle routine, const nb::args& positional, const nb::kwargs& keywords) {
    const std::string_view name = text_of(routine, "a routine's name");
    const Keywords values(function_.function(), positional, keywords);
    alone([&] { binding_->run(name, values.arguments()); });
  }

  void wait() {
    alone([&] { binding_->wait(); });
  }

  nb::object results() {
    return function_.package(alone([&] { return binding_->results(); }), given_);
  }

private:
  /// Does `work` without the GIL. A second thread is refused: a lock could be left held by a fork.
  template <typename Work>
  auto alone(Work work) -> decltype(work()) {
    if (std::exchange(is_in_use_, true)) throw Error("another thread is using this binding");
    struct Release {
      bool& flag;
      ~Release() { flag = false; }
    } const release{is_in_use_};
    return without_gil(work);
  }

  PythonFunction function_;
  Keywords given_;
  std::shared_ptr<Binding> binding_;
  bool is_in_use_ = false;  ///< Guarded by the GIL.
};

}  // namespace

void define_function(nb::module_& module) {
  const auto any = nb::arg().none();

  nb::class_<PythonBinding>(module, "Binding", "A program with its arrays in place on a device.")
      .def_prop_ro("routines", &PythonBinding::routines, "Their names, in the order of the file.")
      .def("run", &PythonBinding::run, "Starts a routine. Keywords set scalar inputs and run-time indices.")
      .def("wait", &PythonBinding::wait, "Waits for every routine that was started.")
      .def("results", &PythonBinding::results, "Waits, updates the inout arrays, and returns what a call would.");

  nb::class_<PythonFunction>(module, "Function")
      .def(
          "__init__",
          [](PythonFunction* self, nb::handle source, nb::handle backend, nb::handle threads, nb::handle config,
             nb::handle tuple_type) {
            const std::string_view text = text_of(source, "source");
            const Options options = options_from(backend, threads, config);
            new (self) PythonFunction(held_without_gil([&] { return jit(text, options); }), tuple_type);
          },
          any, any, any, any, any)
      .def("__call__", &PythonFunction::call, "Runs every routine, and returns one array or a named tuple of them.")
      .def(
          "bind",
          [](const PythonFunction& self, const nb::args& positional, const nb::kwargs& keywords) {
            return new PythonBinding(self, positional, keywords);
          },
          "Compiles, and puts the arrays on the device, ready for routines to be run by name.")
      .def("explain", &PythonFunction::explain, "What is fused, stored and tiled, and why.")
      .def_prop_ro(
          "backend", [](const PythonFunction& self) { return self.function().backend(); },
          "The one in use, with its scheduler.");
}

}  // namespace arrayjit::python
