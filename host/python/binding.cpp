#include "binding.hpp"

#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <algorithm>
#include <exception>
#include <string>
#include <utility>

#include "arrayjit/internal.hpp"
#include "arrays.hpp"
#include "gil.hpp"
#include "values.hpp"

namespace arrayjit::python {
namespace {

class PythonBinding;

/// A binding's results at one moment. Each is copied when it is first asked for, or else before the binding moves on.
class LazyResults {
public:
  LazyResults(PythonBinding& binding, std::size_t count) : binding_(&binding), results_(count) {}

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

class PythonBinding {
public:
  PythonBinding(PythonFunction function, const nb::args& positional, const nb::kwargs& keywords)
      : function_(std::move(function)),
        given_(function_, positional, keywords),
        binding_(held_without_gil([&] { return function_.function->bind(given_.arguments()); })) {
    for (const Keywords::Held& held : given_.held()) {
      if (held.parameter->kind == Parameter::Kind::in && is_copy_of_mutable(held.array, held.value)) watch(held);
    }
  }
  PythonBinding(const PythonBinding&) = delete;
  PythonBinding& operator=(const PythonBinding&) = delete;

  ~PythonBinding() {
    const nb::error_scope unwinding;
    complete_results();
    try {
      if (has_run_) given_.tell_autograd();
    } catch (const std::exception&) {
      // Python is exiting, and PyTorch has gone.
    }
  }

  std::vector<std::string> routines() const { return binding_->routines(); }

  void run(nb::handle routine, const nb::args& positional, const nb::kwargs& keywords) {
    const std::string_view name = text_of(routine, "a routine's name");
    if (!positional.empty()) throw Error("a run takes its values by name, as in run(routine, x=x)");
    const Keywords values(function_, positional, keywords);
    given_.tell_autograd();
    complete_results();
    has_run_ = true;
    alone([&] { binding_->run(name, values.arguments()); });
  }

  void wait() {
    if (has_run_) given_.tell_autograd();  // Writes to a copy reach the caller's arrays only now.
    alone([&] { binding_->wait(); });
    has_run_ = false;
  }

  nb::object result(std::string_view name) {
    return to_numpy(alone([&] { return binding_->result(name); }));
  }

  nb::object result_at(std::size_t position) { return result(function_.results.at(position)->name); }

  nb::object results() {
    if (std::ranges::any_of(given_.held(), is_inout_in_sight)) {
      wait();
    } else {
      alone([&] { internal::finish(*binding_); });
    }
    if (!function_.tuple_type) return result_at(0);
    auto results = std::make_shared<LazyResults>(*this, function_.results.size());
    std::erase_if(lazy_results_, [](const std::weak_ptr<LazyResults>& each) { return each.expired(); });
    lazy_results_.push_back(results);
    const nb::object take = nb::cpp_function([results](std::size_t position) { return results->take(position); });
    return stopping_at_exit([&] { return function_.tuple_type.attr("_bound_type")(take); });
  }

private:
  static bool is_inout_in_sight(const Keywords::Held& held) {
    return held.parameter->kind == Parameter::Kind::inout &&
           (!held.value.is(held.array) || has_other_holders(held.array, 2));
  }

  /// The library has only a copy of this value.
  void watch(const Keywords::Held& held) {
    const Array made = view_of(held.array);
    internal::watch_origin(*binding_, held.parameter->name, made, [&held, rank = made.shape().size()] {
      const auto hash = [&] {
        const nb::gil_scoped_acquire gil;
        return hash_of_value(held.value, rank);
      };
      return naming([&] { return "'" + held.parameter->name + "'"; }, [&] { return stopping_at_exit(hash); });
    });
  }

  void complete_results() {
    while (!lazy_results_.empty()) {
      if (const auto results = lazy_results_.back().lock()) results->complete();
      lazy_results_.pop_back();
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
    // While there are lazy results no routine is running, and keeping the GIL lets any thread take from them.
    return lazy_results_.empty() ? without_gil(work) : work();
  }

  PythonFunction function_;
  Keywords given_;
  std::shared_ptr<Binding> binding_;  ///< Dropped before `given_`, since it waits and then updates those arrays.
  std::vector<std::weak_ptr<LazyResults>> lazy_results_;
  bool has_run_ = false;    ///< Since the `inout`s were last brought up to date.
  bool is_in_use_ = false;  ///< Guarded by the GIL.
};

nb::object LazyResults::take(std::size_t position) {
  auto& [array, failure] = results_.at(position);
  if (!array && binding_ == nullptr) throw Error(failure);
  if (!array) array = binding_->result_at(position);
  return array;
}

void LazyResults::complete() {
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

void define_binding(nb::module_& module, nb::class_<PythonFunction> function_class) {
  nb::class_<PythonBinding>(module, "Binding", "A program with its arrays in place on a device.")
      .def_prop_ro("routines", &PythonBinding::routines, "Their names, in the order of the file.")
      .def("run", &PythonBinding::run, "Starts a routine. Keywords set inputs and run-time indices.")
      .def("wait", &PythonBinding::wait, "Waits for every routine that was started, and updates the inout arrays.")
      .def(
          "result", [](PythonBinding& self, nb::handle name) { return self.result(text_of(name, "a result's name")); },
          nb::arg().none(), "Waits, and returns a copy of one out or inout.")
      .def("results", &PythonBinding::results, "Does wait(), and returns the results, which keep their values.");

  function_class.def(
      "bind",
      [](const PythonFunction& self, const nb::args& positional, const nb::kwargs& keywords) {
        return new PythonBinding(self, positional, keywords);
      },
      "Compiles, and puts the arrays on the device, ready for routines to be run by name.");
}

}  // namespace arrayjit::python
