/* The extension of the `hip` plugin: what only AMD's runtime has. C99, and needs none of AMD's headers.
 *
 * Each call opens the runtime if need be, and follows plugin.h's rules for errors and threads.
 * No call changes the calling thread's current device.
 */
#ifndef ARRAYJIT_HIP_H
#define ARRAYJIT_HIP_H

#include "arrayjit/driver_hook.h"
#include "arrayjit/plugin.h"

#ifdef __cplusplus
extern "C" {
#endif

#define AJ_HIP_EXTENSION "hip"

typedef struct aj_hip {
  size_t size;

  /* NULL removes the hook. Once this returns, the earlier hook is not running and is not called again. */
  aj_error* (*set_hook)(aj_instance* instance, aj_driver_hook hook, void* closure);
  /* Both are 10,000,000 * major + 100,000 * minor + patch. */
  aj_error* (*driver_version)(aj_instance* instance, int* version);
  aj_error* (*runtime_version)(aj_instance* instance, int* version);

  /* Whether HIP is available: fails, with the reason, if there is no runtime or no device. */
  aj_error* (*count_devices)(aj_instance* instance, uint32_t* count);
  /* `attribute` is a hipDeviceAttribute_t of the runtime's major version. */
  aj_error* (*attribute)(aj_device* device, int attribute, int* value);
  aj_error* (*capability)(aj_device* device, int* major, int* minor);
  aj_error* (*memory)(aj_device* device, uint64_t* free_bytes, uint64_t* total_bytes);
  /* Waits for the work that has reached the runtime on that device. */
  aj_error* (*synchronize)(aj_device* device);
} aj_hip;

#ifdef __cplusplus
}
#endif

#endif
