#pragma once

#include <nanobind/nanobind.h>

#include <memory>
#include <optional>

#include "arrayjit/exchange.hpp"
#include "arrays.hpp"

/// Arrays in a device's memory, which come and go through DLPack.
namespace arrayjit::python {

namespace nb = nanobind;

/// Nothing for a value that is not on a device. Throws if it is on another than the exchange's.
std::optional<Borrowed> as_resident(nb::handle value, Use use, const internal::Exchange& exchange);

/// An `arrayjit.DeviceArray` that takes over a result of the exchange's call.
nb::object to_device_array(Array result, std::shared_ptr<const internal::Exchange> exchange);

void define_device_array(nb::module_& module);

}  // namespace arrayjit::python
