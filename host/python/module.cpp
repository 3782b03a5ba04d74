#include <nanobind/nanobind.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <cstring>
#include <exception>
#include <new>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include "arrayjit/backends.hpp"
#include "arrayjit/einsum.hpp"
#include "arrayjit/internal.hpp"
#include "arrayjit/packaged_plugins.hpp"
#include "arrays.hpp"
#include "binding.hpp"
#include "device_array.hpp"
#include "function.hpp"
#include "gil.hpp"
#include "torch.hpp"
#include "values.hpp"
#include "xla.hpp"

namespace arrayjit::python {
namespace {

/// Makes `Fault` raise a new class, which is never released, since the translator outlives the module.
template <typename Fault>
nb::handle define_error(nb::module_& module, const char* name, const char* doc, nb::handle bases) {
  PyObject* type = PyErr_NewExceptionWithDoc(name, doc, bases.ptr(), nullptr);
  if (type == nullptr) throw nb::python_error();
  module.attr(std::strrchr(name, '.') + 1) = nb::handle(type);
  const auto translate = [](const std::exception_ptr& thrown, void* error_type) {
    try {
      std::rethrow_exception(thrown);
    } catch (const Fault& error) {
      if (PyErr_CheckSignals() != 0) return;  // Ctrl-C also ends a compiler, and is then the real cause.
      // A path or a compiler's log may hold any bytes.
      const auto size = static_cast<Py_ssize_t>(std::strlen(error.what()));
      const nb::object message = nb::steal(PyUnicode_DecodeUTF8(error.what(), size, "backslashreplace"));
      if (message.is_valid()) PyErr_SetObject(static_cast<PyObject*>(error_type), message.ptr());
    } catch (const std::bad_alloc&) {
      if (!std::is_same_v<Fault, Error>) throw;
      PyErr_SetString(static_cast<PyObject*>(error_type), "out of memory");
    }
  };
  nb::register_exception_translator(translate, type);
  return type;
}

/// The last is tried first.
void define_errors(nb::module_& module) {
  const nb::handle error = define_error<Error>(
      module, "arrayjit.Error", "A fault in a program, its data, the config or a backend.", PyExc_Exception);
  define_error<internal::ValueError>(module, "arrayjit._core.BadValue", "An argument has a wrong value.",
                                     nb::make_tuple(error, nb::handle(PyExc_ValueError)));
  define_error<internal::TypeError>(module, "arrayjit._core.BadType", "An argument has a wrong type.",
                                    nb::make_tuple(error, nb::handle(PyExc_TypeError)));
}

/// `order` is "C", "F" or "K".
nb::object call_einsum(nb::handle subscripts, nb::handle operands, nb::handle out, nb::handle dtype, char order,
                       nb::handle backend, nb::handle threads) {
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

  using enum internal::ResultOrder;
  const auto layout = order == 'K' ? like_operands : order == 'F' ? columns : rows;
  Array result = without_gil([&] { return internal::einsum_in_order(text, arrays, output, options, layout); });
  return out.is_none() ? to_numpy_or_scalar(std::move(result)) : nb::borrow(out);
}

std::string einsum_source(nb::handle subscripts, const std::vector<Shape>& shapes, nb::handle dtypes,
                          nb::handle result) {
  std::vector<ArrayType> operands;
  operands.reserve(shapes.size());
  for (const Shape& shape : shapes) operands.push_back({to_dtype(dtypes[operands.size()]), shape});
  return internal::einsum_source(text_of(subscripts, "einsum: subscripts"), operands, to_dtype(result));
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

void set_packaged_plugins(const std::vector<nb::bytes>& paths) {
  std::vector<std::string> folders;
  folders.reserve(paths.size());
  for (const nb::bytes& path : paths) folders.emplace_back(path.c_str(), path.size());
  internal::set_packaged_plugins(std::move(folders));
}

void define_module(nb::module_& module) {
  // An exiting interpreter does not free what daemon threads hold, which is no fault of the user's.
  nb::set_leak_warnings(false);
  import_numpy();
  define_errors(module);
  define_binding(module, define_function(module));
  define_device_array(module);
  define_xla(module);
  nb::module_::import_("atexit").attr("register")(nb::cpp_function(note_cause_of_exit));
  const auto any = nb::arg().none();
  module.def("einsum", &call_einsum, any, any, any, any, nb::arg(), any, any);
  module.def("einsum_source", &einsum_source, any, nb::arg(), any, any);
  module.def("as_numpy", &named_as_numpy, any, nb::arg());
  module.def("backends", &usable_plugins, "The names of the plugins that can run programs here.");
  module.def("set_packaged_plugins", &set_packaged_plugins);
  module.attr("__version__") = ARRAYJIT_PYTHON_VERSION;
}

}  // namespace
}  // namespace arrayjit::python

// NOLINTNEXTLINE(performance-unnecessary-value-param): the macro chooses the parameter's type.
NB_MODULE(_core, module) { arrayjit::python::define_module(module); }
