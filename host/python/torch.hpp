#pragma once

#include <nanobind/nanobind.h>

#include <cstdint>

/// What PyTorch's tensors need beyond DLPack. Nothing here imports PyTorch.
namespace arrayjit::python {

namespace nb = nanobind;

bool is_tensor(nb::handle value);

/// Whether a tensor is a dual number of forward mode, whose tangent no write from here would keep right.
bool has_tangent(nb::handle tensor);

/// Advances a tensor's version, so that autograd refuses a backward pass that needs its earlier values.
void tell_autograd_of_write(nb::handle tensor);

/// Whether a tensor has a version that only writes to its own elements advance.
bool has_own_version(nb::handle tensor);

std::int64_t version_of(nb::handle tensor);

}  // namespace arrayjit::python
