/* The extension of the `hip` plugin: what only AMD's runtime has. C99, and needs none of AMD's headers.
 *
 * Each call takes the table itself first, opens the runtime if need be, and follows plugin.h's rules for errors and
 * threads. Devices are ordinals. No call changes the calling thread's current device.
 */
#ifndef ARRAYJIT_HIP_H
#define ARRAYJIT_HIP_H

#include "arrayjit/driver_hook.h"
#include "arrayjit/plugin.h"

#ifdef __cplusplus
extern "C" {
#endif

#define AJ_HIP_EXTENSION "hip"

typedef struct aj_hip aj_hip;
struct aj_hip {
  size_t size;

  /* NULL removes the hook. Once this returns, the earlier hook is not running and is not called again. */
  void (*set_hook)(const aj_hip* self, aj_driver_hook hook, void* closure);
  /* Both are 10,000,000 * major + 100,000 * minor + patch. */
  aj_error* (*driver_version)(const aj_hip* self, int* version);
  aj_error* (*runtime_version)(const aj_hip* self, int* version);

  /* Whether HIP is available: fails, with the reason, if there is no runtime or no device. */
  aj_error* (*count_devices)(const aj_hip* self, uint32_t* count);
  /* `attribute` is a hipDeviceAttribute_t of the runtime's major version. */
  aj_error* (*attribute)(const aj_hip* self, uint32_t device, int attribute, int* value);
  aj_error* (*capability)(const aj_hip* self, uint32_t device, int* major, int* minor);
  aj_error* (*memory)(const aj_hip* self, uint32_t device, uint64_t* free_bytes, uint64_t* total_bytes);
  /* Waits for the work that has reached the runtime on that device. */
  aj_error* (*synchronize)(const aj_hip* self, uint32_t device);
};

#ifdef __cplusplus
}
#endif

#endif
