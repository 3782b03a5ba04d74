#include "function.hpp"

#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <algorithm>
#include <exception>
#include <memory>
#include <string>
#include <unordered_set>
#include <utility>
#include <vector>

#include "arrayjit/internal.hpp"
#include "arrayjit/jit.hpp"
#include "arrays.hpp"
#include "custody.hpp"
#include "gil.hpp"
#include "torch.hpp"
#include "values.hpp"

namespace arrayjit::python {
namespace {

Use use_of(const Parameter& parameter) {
  if (parameter.kind == Parameter::Kind::inout) return Use::update;
  // The floats come last among the types.
  return parameter.type >= DType::f8e5m2 ? Use::read_as_floats : Use::read;
}

/// A call's keywords as the library's arguments, with the Python objects that keep their memory alive.
class Keywords {
public:
  struct Held {
    const Parameter* parameter;
    nb::handle value;  ///< Lasts only as long as the call that it was given to.
    nb::object array;
  };

  Keywords(const Function& function, const nb::args& positional, const nb::kwargs& keywords, bool are_to_bind = false)
      : are_to_bind_(are_to_bind) {
    if (!positional.empty()) throw Error("a program takes its arguments by name, as in f(x=x)");
    held_.reserve(keywords.size());
    for (const auto& [key, value] : keywords) add(function.parameter(text_of(key, "a keyword")), value);
  }

  const Arguments& arguments() const { return arguments_; }
  /// For each argument but Python's own numbers.
  const std::vector<Held>& held() const { return held_; }

  /// Null unless an array was given for it.
  nb::handle array_for(const Parameter& parameter) const {
    const auto found = std::ranges::find(held_, &parameter, &Held::parameter);
    return found == held_.end() ? nb::handle() : nb::handle(found->array);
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
    const Use use = use_of(parameter);
    const nb::handle array = held_.emplace_back(Held{&parameter, value, as_numpy(value, use)}).array;
    return use == Use::update ? view_to_update(array, are_to_bind_) : view_of(array);
  }

  bool are_to_bind_;
  std::vector<Held> held_;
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
  const std::vector<const Parameter*>& results() const { return results_; }
  /// Null if there is just one result.
  nb::handle tuple_type() const { return tuple_type_; }

  nb::object call(const nb::args& positional, const nb::kwargs& keywords) const {
    const Keywords given(*function_, positional, keywords);
    for (const auto& [parameter, value, array] : given.held()) {
      if (parameter->kind == Parameter::Kind::inout && !value.is(array) && is_tensor(value))
        tell_autograd_of_write(value);
    }
    return package(without_gil([&] { return (*function_)(given.arguments()); }), given);
  }

  std::string explain(const nb::args& positional, const nb::kwargs& keywords) const {
    const Keywords given(*function_, positional, keywords);
    return without_gil([&] { return function_->explain(given.arguments()); });
  }

private:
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

  std::shared_ptr<const Function> function_;
  std::vector<const Parameter*> results_;  ///< In the order declared.
  nb::object tuple_type_;
};

class PythonBinding;

/// A binding's results at one moment. Each is copied when it is first asked for, or else before the binding moves on.
class Snapshot {
public:
  Snapshot(PythonBinding& binding, std::size_t count) : binding_(&binding), results_(count) {}

  nb::object take(std::size_t position);
  /// Copies the rest, and lets go of the binding.
  void complete();

private:
  struct Result {
    nb::object array;
    std::string failure;  ///< Why `complete` could not copy it, for whoever asks for it.
  };

  PythonBinding* binding_;
  std::vector<Result> results_;
};

/// Those that have run since their `inout`s were last brought up to date. Guarded by the GIL.
std::unordered_set<PythonBinding*> unsettled_bindings;

class PythonBinding {
public:
  PythonBinding(PythonFunction function, const nb::args& positional, const nb::kwargs& keywords)
      : function_(std::move(function)), given_(function_.function(), positional, keywords, true) {
    for (const auto& [parameter, value, array] : given_.held()) {
      settle_others_that_update(value);
      custody_.add(parameter->name, value, array, parameter->kind == Parameter::Kind::inout);
    }
    binding_ = held_without_gil([&] { return function_.function().bind(given_.arguments()); });
  }
  PythonBinding(const PythonBinding&) = delete;
  PythonBinding& operator=(const PythonBinding&) = delete;

  ~PythonBinding() {
    const nb::error_scope unwinding;
    const bool has_run = unsettled_bindings.erase(this) > 0;
    complete_snapshots();
    try {
      if (has_run) custody_.note_writes();
    } catch (const std::exception&) {
      // Python is exiting, and PyTorch has gone.
    }
  }

  std::vector<std::string> routines() const { return binding_->routines(); }

  void run(nb::handle routine, const nb::args& positional, const nb::kwargs& keywords) {
    const std::string_view name = text_of(routine, "a routine's name");
    const Keywords values(function_.function(), positional, keywords);
    custody_.require_unchanged();
    custody_.note_writes();
    complete_snapshots();
    unsettled_bindings.insert(this);
    alone([&] { binding_->run(name, values.arguments()); });
  }

  void wait() {
    if (unsettled_bindings.contains(this)) {
      custody_.require_unchanged();
      custody_.note_writes();  // Those to a copy reach the caller's arrays only now.
    }
    alone([&] { binding_->wait(); });
    unsettled_bindings.erase(this);
  }

  nb::object result(std::string_view name) {
    custody_.require_unchanged(name);
    return to_numpy(alone([&] { return binding_->result(name); }));
  }

  nb::object result_at(std::size_t position) { return result(function_.results().at(position)->name); }

  nb::object results() {
    if (custody_.can_inouts_be_seen()) {
      wait();
    } else {
      alone([&] { internal::finish(*binding_); });
    }
    if (!function_.tuple_type()) return result_at(0);
    auto snapshot = std::make_shared<Snapshot>(*this, function_.results().size());
    std::erase_if(snapshots_, [](const std::weak_ptr<Snapshot>& each) { return each.expired(); });
    snapshots_.push_back(snapshot);
    const nb::object take = nb::cpp_function([snapshot](std::size_t position) { return snapshot->take(position); });
    return stopping_at_exit([&] { return function_.tuple_type().attr("_bound_type")(take); });
  }

private:
  /// In `model = f.bind(w=w)`, an earlier `model` is dropped too late for its updates to reach the new one.
  static void settle_others_that_update(nb::handle value) {
    const auto updates_it = [&](const PythonBinding* other) { return other->custody_.updates(value); };
    const auto found = std::ranges::find_if(unsettled_bindings, updates_it);
    if (found == unsettled_bindings.end()) return;
    PythonBinding& other = **found;
    const nb::object alive = nb::find(other);
    unsettled_bindings.erase(found);
    other.custody_.note_writes();
    other.wait();
  }

  void complete_snapshots() {
    while (!snapshots_.empty()) {
      if (const auto snapshot = snapshots_.back().lock()) snapshot->complete();
      snapshots_.pop_back();
    }
  }

  /// Does `work` without the GIL. A second thread is refused: a lock could be left held by a fork.
  template <typename Work>
  auto alone(Work work) -> decltype(work()) {
    if (std::exchange(is_in_use_, true)) throw Error("another thread is using this binding");
    struct Release {
      bool& flag;
      ~Release() { flag = false; }
    } const release{is_in_use_};
    // While there are snapshots no routine is running, and keeping the GIL lets any thread take from them.
    return snapshots_.empty() ? without_gil(work) : work();
  }

  PythonFunction function_;
  Keywords given_;
  Custody custody_;
  std::shared_ptr<Binding> binding_;  ///< Dropped before the two above, since it waits and then updates their arrays.
  std::vector<std::weak_ptr<Snapshot>> snapshots_;
  bool is_in_use_ = false;  ///< Guarded by the GIL.
};

nb::object Snapshot::take(std::size_t position) {
  auto& [array, failure] = results_.at(position);
  if (!array && binding_ == nullptr) throw Error(failure);
  if (!array) array = binding_->result_at(position);
  return array;
}

void Snapshot::complete() {
  for (std::size_t position = 0; position < results_.size(); ++position) {
    try {
      take(position);
    } catch (const std::exception& error) {
      results_[position].failure = error.what();
    }
  }
  binding_ = nullptr;
}

}  // namespace

void define_function(nb::module_& module) {
  const auto any = nb::arg().none();

  nb::class_<PythonBinding>(module, "Binding", "A program with its arrays in place on a device.")
      .def_prop_ro("routines", &PythonBinding::routines, "Their names, in the order of the file.")
      .def("run", &PythonBinding::run, "Starts a routine. Keywords set scalar inputs and run-time indices.")
      .def("wait", &PythonBinding::wait, "Waits for every routine that was started, and updates the inout arrays.")
      .def(
          "result", [](PythonBinding& self, nb::handle name) { return self.result(text_of(name, "a result's name")); },
          any, "Waits, and returns a copy of one out or inout.")
      .def("results", &PythonBinding::results, "Does wait(), and returns the results, which keep their values.");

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
