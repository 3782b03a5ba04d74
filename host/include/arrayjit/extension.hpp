#pragma once

#include <string>
#include <type_traits>
#include <utility>

#include "arrayjit/runtime.hpp"

// From plugin.h, which each extension's own header includes.
struct aj_device;
struct aj_error;
struct aj_instance;

namespace arrayjit {
namespace runtime {

struct ExtensionState;

/// The part of an `Extension` that is the same for every table.
class ARRAYJIT_API UntypedExtension : Handle<const ExtensionState> {
public:
  UntypedExtension(const arrayjit::Backend& backend, std::string name);
  UntypedExtension(const arrayjit::Device& device, std::string name);

  const void* table() const;
  /// Throws unless the plugin's table reaches as far as this slot of it.
  void require(const void* slot) const;
  aj_instance* subject(aj_instance* /*kind*/) const;
  aj_device* subject(aj_device* /*kind*/) const;
  static void check(aj_error* error);
};

}  // namespace runtime

/// A plugin's own table of functions, declared in a header that comes with it. It keeps the plugin running.
///
///     Extension<aj_vendor>(device, AJ_VENDOR_EXTENSION).call(&aj_vendor::memory, &free_bytes, &total_bytes);
template <typename Table>
class Extension {
public:
  // Both throw if the plugin has no table of that name.
  Extension(const Device& device, std::string name) : untyped_(device, std::move(name)) {}
  /// For the functions that are about no device.
  Extension(const Backend& backend, std::string name) : untyped_(backend, std::move(name)) {}

  /// Supplies the function's first argument, which is the plugin's instance or the device, and throws its failure.
  /// It is called at once, and is in no order with any stream.
  template <typename Subject, typename... Parameters>
  void call(aj_error* (*Table::*function)(Subject*, Parameters...),
            std::type_identity_t<Parameters>... arguments) const {
    const auto& slot = static_cast<const Table*>(untyped_.table())->*function;
    untyped_.require(&slot);
    runtime::UntypedExtension::check(slot(untyped_.subject(static_cast<Subject*>(nullptr)), arguments...));
  }

private:
  runtime::UntypedExtension untyped_;
};

}  // namespace arrayjit
