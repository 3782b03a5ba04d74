#include "device_array.hpp"

#include <nanobind/ndarray.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <string>
#include <utility>

#include "gil.hpp"
#include "values.hpp"

namespace arrayjit::python {
namespace {

using Place = internal::Exchange::Place;

struct DeviceResult {
  Array array;
  std::shared_ptr<const internal::Exchange> exchange;
  Place place = exchange->place();
  std::weak_ptr<const void> loan = {};  ///< Lives while another library may be using it.
};

/// As PyTorch spells it, if it is a GPU.
std::string name_of_place(Place place) {
  const std::string number = ":" + std::to_string(place.id);
  if (place.type == nb::device::cuda::value) return "cuda" + number;
  if (place.type == nb::device::rocm::value) return "hip" + number;
  return "DLPack's device " + std::to_string(place.type) + number;
}

std::optional<Place> device_of(nb::handle value) {
  if (!nb::hasattr(value, "__dlpack_device__")) return std::nullopt;
  const nb::object pair = value.attr("__dlpack_device__")();
  const auto item = [&](int at) { return static_cast<std::int32_t>(nb::int_(nb::object(pair[at]))); };
  const std::int32_t type = item(0);
  return is_host_memory(type) ? std::nullopt : std::optional(Place{type, item(1)});
}

/// The call has finished, so there is nothing for the consumer's stream to wait for.
nb::object export_result(DeviceResult& self, const nb::kwargs& keywords) {
  const Array& array = self.array;
  const Place place = self.place;
  std::shared_ptr<const void> loan = self.loan.lock();
  if (!loan) self.loan = loan = held_without_gil([&] { return self.exchange->lend(array); });
  const std::vector<std::size_t> shape(array.shape().begin(), array.shape().end());
  const nb::ndarray<nb::array_api> tensor(array.writable_data(), shape.size(), shape.data(), capsule_of(loan),
                                          array.strides().data(), dlpack_type_of(array.dtype()), place.type, place.id);
  return nb::cast(tensor).attr("__dlpack__")(**keywords);
}

std::string describe_result(const DeviceResult& self) {
  const std::string shape = nb::str(nb::cast(self.array.shape())).c_str();
  return "<arrayjit.DeviceArray " + std::string(name_of(self.array.dtype())) + shape + " on " +
         name_of_place(self.place) + ">";
}

}  // namespace

std::optional<Borrowed> as_resident(nb::handle value, Use use, const internal::Exchange& exchange) {
  return asking_python([&]() -> std::optional<Borrowed> {
    const std::optional<Place> place = device_of(value);
    if (!place) return std::nullopt;
    if (const Place own = exchange.place(); *place != own)
      throw Error("it is on " + name_of_place(*place) + ", but the function's backend is on " + name_of_place(own));
    if (!nb::isinstance<DeviceResult>(value)) return borrow_from_device(value, use, exchange.stream());
    const auto& result = nb::cast<const DeviceResult&>(value);
    // A borrower's streams are unknown. The end of a loan waits for them all.
    if (!result.loan.expired()) without_gil([&] { result.exchange->lend(result.array); });
    return Borrowed{result.array, nb::borrow(value)};
  });
}

nb::object to_device_array(Array result, std::shared_ptr<const internal::Exchange> exchange) {
  return nb::cast(DeviceResult{std::move(result), std::move(exchange)});
}

void define_device_array(nb::module_& module) {
  using Self = const DeviceResult&;
  nb::class_<DeviceResult>(module, "DeviceArray",
                           "A result in a device's memory, which `from_dlpack` takes with no copy.")
      .def_prop_ro("shape", [](Self self) { return nb::tuple(nb::cast(self.array.shape())); })
      .def_prop_ro("dtype", [](Self self) { return to_numpy_dtype(self.array.dtype()); })
      .def(
          "to_host",
          [](Self self) { return to_numpy(without_gil([&] { return self.exchange->to_host(self.array); })); },
          "A copy, as a NumPy array.")
      // Without it, NumPy would wrap the object in an array of no axes.
      .def("__array__",
           [](Self self, const nb::args&, const nb::kwargs&) {
             throw Error("this array is on " + name_of_place(self.place) + "; copy it with to_host()");
           })
      .def("__dlpack__", &export_result)
      .def("__dlpack_device__", [](Self self) { return nb::make_tuple(self.place.type, self.place.id); })
      .def("__repr__", &describe_result);
}

}  // namespace arrayjit::python
