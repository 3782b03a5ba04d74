#include "xla.hpp"

#include <nanobind/stl/map.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include <exception>
#include <map>
#include <mutex>
#include <string>
#include <tuple>
#include <vector>

#include "arrayjit/error.hpp"
#include "arrays.hpp"
#include "function.hpp"
#include "xla_abi.hpp"

namespace arrayjit::python {
namespace {

/// What XLA's buffers are to a function.
struct XlaCall {
  struct Slot {
    std::string name;
    DType type;
    bool is_narrowed;  ///< JAX keeps to 32 bits by default, whatever type the program gives a result.
  };

  Function function;
  Arguments sizes;
  std::vector<Slot> operands = {};
  std::vector<Slot> results = {};
};

/// Never shrinks and is never destroyed, since XLA does not say when it drops compiled code.
struct XlaCalls {
  std::mutex mutex;
  std::map<std::string, XlaCall, std::less<>> by_key;
};

XlaCalls& xla_calls() {
  static auto& calls = *new XlaCalls;
  return calls;
}

/// Each has a name, a dtype, and whether it is narrowed.
using PythonSlots = std::vector<std::tuple<std::string, nb::object, bool>>;

void offer_to_xla(const std::string& key, const PythonFunction& function,
                  const std::map<std::string, std::int64_t>& sizes, const PythonSlots& operands,
                  const PythonSlots& results) {
  XlaCall call{*function.function, {sizes.begin(), sizes.end()}};
  for (const auto& [name, dtype, is_narrowed] : operands) call.operands.push_back({name, to_dtype(dtype), is_narrowed});
  for (const auto& [name, dtype, is_narrowed] : results) call.results.push_back({name, to_dtype(dtype), is_narrowed});
  const std::lock_guard lock(xla_calls().mutex);
  xla_calls().by_key.try_emplace(key, std::move(call));
}

const XlaCall& call_of(const xla::Frame& frame) {
  if (frame.attributes.count == 1 && frame.attributes.kinds[0] == xla::string_attribute) {
    const auto* key = static_cast<const xla::Text*>(frame.attributes.values[0]);
    const std::lock_guard lock(xla_calls().mutex);
    const auto found = xla_calls().by_key.find(std::string_view(key->data, key->size));
    if (found != xla_calls().by_key.end()) return found->second;
  }
  throw Error("this call of arrayjit was traced in another process; trace it again in this one");
}

void execute(const xla::Frame& frame) {
  const XlaCall& call = call_of(frame);
  const auto array = [](const XlaCall::Slot& slot, const xla::Buffer* buffer) {
    return Array(slot.type, Shape(buffer->shape, buffer->shape + buffer->rank), {}, buffer->data);
  };
  Arguments arguments = call.sizes;
  for (std::size_t i = 0; i < call.operands.size(); ++i)
    arguments.emplace(call.operands[i].name, array(call.operands[i], frame.operands.buffers[i]));
  for (std::size_t i = 0; i < call.results.size(); ++i) {
    if (!call.results[i].is_narrowed)
      arguments.emplace(call.results[i].name, array(call.results[i], frame.results.buffers[i]));
  }
  const Results results = call.function(arguments);
  for (std::size_t i = 0; i < call.results.size(); ++i) {
    const XlaCall::Slot& slot = call.results[i];
    if (slot.is_narrowed) array(slot, frame.results.buffers[i]).assign(convert(results.at(slot.name), slot.type));
  }
}

/// Gives null, or an error that XLA then owns.
void* handle_xla(const xla::Frame* frame) noexcept {
  if (const xla::Extension* asked = frame->header.extensions; asked && asked->type == xla::metadata_extension) {
    xla::Metadata& metadata = *reinterpret_cast<const xla::MetadataExtension*>(asked)->metadata;
    metadata.version = {{sizeof(xla::Version), nullptr}, xla::major_version, xla::minor_version};
    metadata.traits = 0;
    return nullptr;
  }
  try {
    if (frame->stage == xla::execute_stage) execute(*frame);
    return nullptr;
  } catch (const std::exception& error) {
    xla::ErrorRequest request{{sizeof request, nullptr}, error.what(), xla::invalid_argument};
    return frame->api->make_error(&request);
  }
}

}  // namespace

void define_xla(nb::module_& module) {
  module.attr("xla_handler") = nb::capsule(reinterpret_cast<void*>(&handle_xla));
  module.def("offer_to_xla", &offer_to_xla);
}

}  // namespace arrayjit::python
