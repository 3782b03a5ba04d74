#include "device.hpp"
#include "plugin.hpp"
#include "sdk/driver/plugin.hpp"

namespace arrayjit::cuda {
namespace {

using sdk::guarded;

Vendor& vendor_of(aj_instance* instance) { return static_cast<Vendor&>(sdk::vendor_of(instance)); }
const Device& device_of(aj_device* device) { return static_cast<const Device&>(sdk::gpu_of(device)); }
const Driver& driver_of(aj_instance* instance) { return vendor_of(instance).started(); }
Current within(aj_instance* instance, CUcontext context) { return {driver_of(instance), context}; }

aj_error* driver_version(aj_instance* instance, int* version) {
  return guarded([&] { vendor_of(instance).driver().cuDriverGetVersion(version); });
}

aj_error* compiler_version(aj_instance* instance, int* version) {
  return guarded([&] { *version = vendor_of(instance).compiler().version(); });
}

aj_error* device_context(aj_device* device, CUcontext* context) {
  return guarded([&] { *context = device_of(device).context(); });
}

aj_error* create_own_context(aj_device* device, std::uint32_t flags, CUcontext* context) {
  return guarded([&] { *context = create_context(device_of(device).driver(), device_of(device).handle(), flags); });
}

aj_error* destroy_context(aj_instance* instance, CUcontext context) {
  return guarded([&] { driver_of(instance).cuCtxDestroy(context); });
}

aj_error* push_context(aj_instance* instance, CUcontext context) {
  return guarded([&] { driver_of(instance).cuCtxPushCurrent(context); });
}

aj_error* pop_context(aj_instance* instance, CUcontext* popped) {
  return guarded([&] { driver_of(instance).cuCtxPopCurrent(popped); });
}

aj_error* get_current_context(aj_instance* instance, CUcontext* context) {
  return guarded([&] { driver_of(instance).cuCtxGetCurrent(context); });
}

aj_error* set_current_context(aj_instance* instance, CUcontext context) {
  return guarded([&] { driver_of(instance).cuCtxSetCurrent(context); });
}

aj_error* context_flags(aj_instance* instance, CUcontext context, std::uint32_t* flags) {
  return guarded([&] { within(instance, context)->cuCtxGetFlags(flags); });
}

aj_error* context_device(aj_instance* instance, CUcontext context, std::uint32_t* ordinal) {
  return guarded([&] {
    const Current driver = within(instance, context);
    // The driver gives a handle, and does not promise that it is the ordinal.
    const CUdevice device = result_of(driver->cuCtxGetDevice);
    int found = 0;
    while (result_of(driver->cuDeviceGet, found) != device) ++found;
    *ordinal = found;
  });
}

aj_error* synchronize_context(aj_instance* instance, CUcontext context) {
  return guarded([&] { within(instance, context)->cuCtxSynchronize(); });
}

aj_error* get_limit(aj_instance* instance, CUcontext context, std::uint32_t limit, std::uint64_t* value) {
  return guarded([&] { *value = result_of(within(instance, context)->cuCtxGetLimit, static_cast<CUlimit>(limit)); });
}

aj_error* set_limit(aj_instance* instance, CUcontext context, std::uint32_t limit, std::uint64_t value) {
  return guarded([&] { within(instance, context)->cuCtxSetLimit(static_cast<CUlimit>(limit), value); });
}

aj_error* can_access_peer(aj_device* device, std::uint32_t peer_ordinal, int* can) {
  return guarded([&] {
    const Driver& driver = device_of(device).driver();
    const CUdevice peer = result_of(driver.cuDeviceGet, static_cast<int>(peer_ordinal));
    driver.cuDeviceCanAccessPeer(can, device_of(device).handle(), peer);
  });
}

aj_error* enable_peer_access(aj_instance* instance, CUcontext context, CUcontext peer) {
  return guarded([&] { within(instance, context)->cuCtxEnablePeerAccess(peer, 0); });
}

aj_error* disable_peer_access(aj_instance* instance, CUcontext context, CUcontext peer) {
  return guarded([&] { within(instance, context)->cuCtxDisablePeerAccess(peer); });
}

}  // namespace

const aj_cuda extension_table = {
    .size = sizeof(aj_cuda),
    .set_hook = sdk::extension::set_hook,
    .driver_version = driver_version,
    .compiler_version = compiler_version,
    .count_devices = sdk::extension::count_devices,
    .attribute = sdk::extension::attribute,
    .capability = sdk::extension::capability,
    .memory = sdk::extension::memory,
    .synchronize = sdk::extension::synchronize,
    .device_context = device_context,
    .create_context = create_own_context,
    .destroy_context = destroy_context,
    .push_context = push_context,
    .pop_context = pop_context,
    .get_current_context = get_current_context,
    .set_current_context = set_current_context,
    .context_flags = context_flags,
    .context_device = context_device,
    .synchronize_context = synchronize_context,
    .get_limit = get_limit,
    .set_limit = set_limit,
    .can_access_peer = can_access_peer,
    .enable_peer_access = enable_peer_access,
    .disable_peer_access = disable_peer_access,
};

}  // namespace arrayjit::cuda
