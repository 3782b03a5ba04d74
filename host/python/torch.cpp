#include "torch.hpp"

#include "values.hpp"

namespace arrayjit::python {
namespace {

/// Null if it has not been imported.
nb::handle torch_module() { return PyDict_GetItemString(PyImport_GetModuleDict(), "torch"); }

nb::object autograd() { return nb::module_::import_("torch").attr("autograd"); }

}  // namespace

bool is_tensor(nb::handle value) {
  return asking_python([&] {
    const nb::handle torch = torch_module();
    return torch && nb::hasattr(torch, "Tensor") && nb::isinstance(value, torch.attr("Tensor"));
  });
}

bool has_tangent(nb::handle tensor) {
  return asking_python(
      [&] { return !autograd().attr("forward_ad").attr("unpack_dual")(tensor).attr("tangent").is_none(); });
}

void tell_autograd_of_write(nb::handle tensor) {
  asking_python([&] {
    if (!nb::bool_(tensor.attr("is_inference")())) autograd().attr("graph").attr("increment_version")(tensor);
  });
}

}  // namespace arrayjit::python
