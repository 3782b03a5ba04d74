/* An extension that any vendor's plugin may offer, and that the host itself uses. C99.
 *
 * Each call follows plugin.h's rules for errors and threads.
 */
#ifndef ARRAYJIT_GPU_H
#define ARRAYJIT_GPU_H

#include "arrayjit/plugin.h"

#ifdef __cplusplus
extern "C" {
#endif

#define AJ_GPU_EXTENSION "arrayjit.gpu"

typedef struct aj_gpu {
  size_t size;

  /* Optional: the architectures besides its own whose code a device runs, best first and separated by spaces. The text
   * lasts as long as the instance. Else: there are none. */
  aj_error* (*other_architectures)(aj_instance* instance, uint32_t ordinal, const char** names);

  /* Optional, all or none: sharing memory with other libraries, through DLPack. A memory handle is then an address,
   * which no host memory has, and the host also passes those that other libraries allocated. Else: it refuses them. */
  /* The device's DLDeviceType and number. Fails, with the reason, if its memory cannot be shared. */
  aj_error* (*dlpack_device)(aj_device* device, int32_t* type, int32_t* id);
  /* The queue as the `stream` of `__dlpack__`. */
  aj_error* (*dlpack_stream)(aj_device* device, aj_queue* queue, int64_t* stream);
  /* Waits for all work on the device, whichever library queued it. */
  aj_error* (*synchronize)(aj_device* device);
} aj_gpu;

#ifdef __cplusplus
}
#endif

#endif
