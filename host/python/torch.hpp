#pragma once

#include <nanobind/nanobind.h>

/// What PyTorch's tensors need beyond DLPack. Nothing here imports PyTorch.
namespace arrayjit::python {

namespace nb = nanobind;

bool is_tensor(nb::handle value);

/// Whether a tensor is a dual number of forward mode, whose tangent no write from here would keep right.
bool has_tangent(nb::handle tensor);

/// Advances a tensor's version, so that autograd refuses a backward pass that needs its earlier values.
void tell_autograd_of_write(nb::handle tensor);

}  // namespace arrayjit::python
