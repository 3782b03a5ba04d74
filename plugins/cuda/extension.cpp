#include "sdk/driver/extension.hpp"

#include "arrayjit/cuda.h"
#include "gpu.hpp"
#include "plugin.hpp"

namespace arrayjit::cuda {
namespace {

using sdk::slot;
using std::uint32_t;
using std::uint64_t;

CudaPlugin& plugin_of(aj_instance* self) { return static_cast<CudaPlugin&>(*self); }
const CudaGpu& gpu_of(aj_device* self) { return static_cast<const CudaGpu&>(sdk::DriverDevice::of(self).gpu()); }
const Driver& driver_of(aj_instance* self) { return plugin_of(self).started(); }
Current within(aj_instance* self, CUcontext context) { return {driver_of(self), context}; }

/// The driver gives a handle, and does not promise that it is the ordinal.
uint32_t current_ordinal(const Current& driver) {
  const CUdevice device = result_of(driver->cuCtxGetDevice);
  int found = 0;
  while (result_of(driver->cuDeviceGet, found) != device) ++found;
  return found;
}

aj_cuda make_extension() {
  auto table = sdk::extension_table<aj_cuda>();
  table.driver_version = slot([](aj_instance* self, int* out) { plugin_of(self).driver().cuDriverGetVersion(out); });
  table.compiler_version = slot([](aj_instance* self, int* out) { *out = plugin_of(self).compiler().version(); });

  table.device_context = slot([](aj_device* self, CUcontext* out) { *out = gpu_of(self).context(); });
  table.create_context = slot([](aj_device* self, uint32_t flags, CUcontext* out) {
    *out = create_context(gpu_of(self).driver(), gpu_of(self).handle(), flags);
  });
  table.destroy_context = slot([](aj_instance* self, CUcontext context) { driver_of(self).cuCtxDestroy(context); });
  table.push_context = slot([](aj_instance* self, CUcontext context) { driver_of(self).cuCtxPushCurrent(context); });
  table.pop_context = slot([](aj_instance* self, CUcontext* out) { driver_of(self).cuCtxPopCurrent(out); });
  table.get_current_context = slot([](aj_instance* self, CUcontext* out) { driver_of(self).cuCtxGetCurrent(out); });
  table.set_current_context =
      slot([](aj_instance* self, CUcontext context) { driver_of(self).cuCtxSetCurrent(context); });

  table.context_flags =
      slot([](aj_instance* self, CUcontext context, uint32_t* out) { within(self, context)->cuCtxGetFlags(out); });
  table.context_device =
      slot([](aj_instance* self, CUcontext context, uint32_t* out) { *out = current_ordinal(within(self, context)); });
  table.synchronize_context =
      slot([](aj_instance* self, CUcontext context) { within(self, context)->cuCtxSynchronize(); });
  table.get_limit = slot([](aj_instance* self, CUcontext context, uint32_t limit, uint64_t* out) {
    *out = result_of(within(self, context)->cuCtxGetLimit, static_cast<CUlimit>(limit));
  });
  table.set_limit = slot([](aj_instance* self, CUcontext context, uint32_t limit, uint64_t value) {
    within(self, context)->cuCtxSetLimit(static_cast<CUlimit>(limit), value);
  });

  table.can_access_peer = slot([](aj_device* self, uint32_t peer_ordinal, int* out) {
    const Driver& driver = gpu_of(self).driver();
    const CUdevice peer = result_of(driver.cuDeviceGet, static_cast<int>(peer_ordinal));
    driver.cuDeviceCanAccessPeer(out, gpu_of(self).handle(), peer);
  });
  table.enable_peer_access = slot([](aj_instance* self, CUcontext context, CUcontext peer) {
    within(self, context)->cuCtxEnablePeerAccess(peer, 0);
  });
  table.disable_peer_access = slot([](aj_instance* self, CUcontext context, CUcontext peer) {
    within(self, context)->cuCtxDisablePeerAccess(peer);
  });
  return table;
}

}  // namespace

const void* CudaPlugin::extension(std::string_view name) const {
  static const aj_cuda table = make_extension();
  return name == AJ_CUDA_EXTENSION ? &table : nullptr;
}

}  // namespace arrayjit::cuda
