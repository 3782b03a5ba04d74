#include <nanobind/nanobind.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <cstring>
#include <exception>
#include <new>
#include <string>
#include <utility>
#include <vector>

#include "arrayjit/backends.hpp"
#include "arrayjit/einsum.hpp"
#include "arrays.hpp"
#include "binding.hpp"
#include "function.hpp"
#include "gil.hpp"
#include "torch.hpp"
#include "values.hpp"

namespace arrayjit::python {
namespace {

void define_error(nb::module_& module) {
  // Never released, since the translator outlives the module.
  PyObject* type = PyErr_NewExceptionWithDoc(
      "arrayjit.Error", "A fault in a program, its data, the config or a backend.", PyExc_Exception, nullptr);
  if (type == nullptr) throw nb::python_error();
  module.attr("Error") = nb::handle(type);
  const auto translate = [](const std::exception_ptr& thrown, void* error_type) {
    try {
      std::rethrow_exception(thrown);
    } catch (const Error& error) {
      if (PyErr_CheckSignals() != 0) return;  // Ctrl-C also ends a compiler, and is then the real cause.
      // A path or a compiler's log may hold any bytes.
      const auto size = static_cast<Py_ssize_t>(std::strlen(error.what()));
      const nb::object message = nb::steal(PyUnicode_DecodeUTF8(error.what(), size, "backslashreplace"));
      if (message.is_valid()) PyErr_SetObject(static_cast<PyObject*>(error_type), message.ptr());
    } catch (const std::bad_alloc&) {
      PyErr_SetString(static_cast<PyObject*>(error_type), "out of memory");
    }
  };
  nb::register_exception_translator(translate, type);
}

nb::object call_einsum(nb::handle subscripts, nb::handle operands, nb::handle out, nb::handle dtype, nb::handle backend,
                       nb::handle threads) {
  const std::string_view text = text_of(subscripts, "einsum: subscripts");
  const Options options = options_from(backend, threads, nb::none());

  std::vector<nb::object> held;
  std::vector<Array> arrays;
  held.reserve(nb::len(operands) + 1);
  arrays.reserve(held.capacity());
  for (const nb::handle operand : operands) {
    naming([&] { return "einsum: operand " + std::to_string(arrays.size()); },
           [&] { arrays.push_back(view_of(held.emplace_back(as_numpy(operand)))); });
  }

  EinsumOutput output;
  if (!dtype.is_none()) output.dtype = naming([] { return "einsum: dtype"; }, [&] { return to_dtype(dtype); });
  if (!out.is_none()) {
    output.out =
        naming([] { return "einsum: out"; }, [&] { return view_of(held.emplace_back(as_numpy(out, Use::update))); });
    if (!out.is(held.back()) && is_tensor(out)) tell_autograd_of_write(out);
  }

  Array result = without_gil([&] { return einsum(text, arrays, output, options); });
  return out.is_none() ? to_numpy_or_scalar(std::move(result)) : nb::borrow(out);
}

nb::object named_as_numpy(nb::handle value, const std::string& name) {
  return naming([&] { return name; }, [&] { return as_numpy(value); });
}

std::vector<std::string> usable_plugins() {
  const WithoutGil released;
  std::vector<std::string> names;
  for (const PluginStatus& plugin : list_plugins()) {
    if (!plugin.devices.empty()) names.push_back(plugin.name);
  }
  return names;
}

void define_module(nb::module_& module) {
  // An exiting interpreter does not free what daemon threads hold, which is no fault of the user's.
  nb::set_leak_warnings(false);
  import_numpy();
  define_error(module);
  define_binding(module, define_function(module));
  nb::module_::import_("atexit").attr("register")(nb::cpp_function(note_cause_of_exit));
  const auto any = nb::arg().none();
  module.def("einsum", &call_einsum, any, any, any, any, any, any);
  module.def("as_numpy", &named_as_numpy, any, nb::arg());
  module.def("backends", &usable_plugins, "The names of the plugins that can run programs here.");
  module.attr("__version__") = ARRAYJIT_PYTHON_VERSION;
}

}  // namespace
}  // namespace arrayjit::python

// NOLINTNEXTLINE(performance-unnecessary-value-param): the macro chooses the parameter's type.
NB_MODULE(_core, module) { arrayjit::python::define_module(module); }
