#include "torch.hpp"

#include "values.hpp"

namespace arrayjit::python {
namespace {

/// Null if it has not been imported.
nb::handle torch_module() { return PyDict_GetItemString(PyImport_GetModuleDict(), "torch"); }

nb::object autograd() { return nb::module_::import_("torch").attr("autograd"); }

bool has_version(nb::handle tensor) { return !nb::bool_(tensor.attr("is_inference")()); }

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
    if (has_version(tensor)) autograd().attr("graph").attr("increment_version")(tensor);
  });
}

bool has_own_version(nb::handle tensor) {
  // All views of one storage share a version.
  return asking_python([&] {
    return has_version(tensor) && tensor.attr("nbytes").equal(tensor.attr("untyped_storage")().attr("nbytes")());
  });
}

std::int64_t version_of(nb::handle tensor) {
  return asking_python([&] { return nb::cast<std::int64_t>(tensor.attr("_version")); });
}

}  // namespace arrayjit::python
