/* The extension of the `cuda` plugin: what only NVIDIA's driver has. C99, and needs none of NVIDIA's headers.
 *
 * Each call opens the driver if need be, and follows plugin.h's rules for errors and threads.
 * Only the push, pop and set calls change the calling thread's current context.
 */
#ifndef ARRAYJIT_CUDA_H
#define ARRAYJIT_CUDA_H

#include "arrayjit/driver_hook.h"
#include "arrayjit/plugin.h"

#ifdef __cplusplus
extern "C" {
#endif

#define AJ_CUDA_EXTENSION "cuda"

/* The same type as CUcontext, so contexts pass to and from the application's own CUDA code. */
typedef struct CUctx_st* aj_cuda_context;

/* These have the values of CUctx_flags. A context takes one way of scheduling, and any of the rest. */
typedef enum aj_cuda_flag {
  AJ_CUDA_SCHEDULE_AUTO = 0,
  AJ_CUDA_SCHEDULE_SPIN = 1,
  AJ_CUDA_SCHEDULE_YIELD = 2,
  AJ_CUDA_SCHEDULE_BLOCKING_SYNC = 4,
  AJ_CUDA_MAP_HOST = 8,
  AJ_CUDA_LOCAL_MEMORY_RESIZE_TO_MAX = 16,
  AJ_CUDA_COREDUMP = 32,
  AJ_CUDA_USER_COREDUMP = 64,
  AJ_CUDA_SYNC_MEMOPS = 128
} aj_cuda_flag;

/* These have the values of CUlimit. Sizes are in bytes. */
typedef enum aj_cuda_limit {
  AJ_CUDA_STACK_SIZE = 0,
  AJ_CUDA_PRINTF_FIFO_SIZE = 1,
  AJ_CUDA_MALLOC_HEAP_SIZE = 2,
  AJ_CUDA_DEVICE_RUNTIME_SYNC_DEPTH = 3,
  AJ_CUDA_DEVICE_RUNTIME_PENDING_LAUNCHES = 4,
  AJ_CUDA_L2_FETCH_GRANULARITY = 5,
  AJ_CUDA_PERSISTING_L2_SIZE = 6
} aj_cuda_limit;

typedef struct aj_cuda {
  size_t size;

  /* NULL removes the hook. Once this returns, the earlier hook is not running and is not called again. */
  aj_error* (*set_hook)(aj_instance* instance, aj_driver_hook hook, void* closure);
  /* Both are 1000 * major + 10 * minor. NVRTC's needs no driver. */
  aj_error* (*driver_version)(aj_instance* instance, int* version);
  aj_error* (*compiler_version)(aj_instance* instance, int* version);

  /* Fails, with the reason, if there is no driver or no device. */
  aj_error* (*count_devices)(aj_instance* instance, uint32_t* count);
  /* `attribute` is a CUdevice_attribute. */
  aj_error* (*attribute)(aj_device* device, int attribute, int* value);
  aj_error* (*capability)(aj_device* device, int* major, int* minor);
  aj_error* (*memory)(aj_device* device, uint64_t* free_bytes, uint64_t* total_bytes);
  /* Waits for the work that has reached the driver in the plugin's context on that device. */
  aj_error* (*synchronize)(aj_device* device);

  /* The context in which the plugin works on that device. It belongs to the plugin, and lasts as long as the device. */
  aj_error* (*device_context)(aj_device* device, aj_cuda_context* context);
  /* A context that belongs to the caller. `flags` are aj_cuda_flag. Unlike cuCtxCreate, it does not push it. */
  aj_error* (*create_context)(aj_device* device, uint32_t flags, aj_cuda_context* context);
  /* Only for what `create_context` gave. If the context is current, it is popped. */
  aj_error* (*destroy_context)(aj_instance* instance, aj_cuda_context context);

  /* The calling thread's stack of contexts. NULL stands for none. */
  aj_error* (*push_context)(aj_instance* instance, aj_cuda_context context);
  aj_error* (*pop_context)(aj_instance* instance, aj_cuda_context* popped);
  aj_error* (*get_current_context)(aj_instance* instance, aj_cuda_context* context);
  aj_error* (*set_current_context)(aj_instance* instance, aj_cuda_context context);

  /* These take any context, current or not. `limit` is an aj_cuda_limit. */
  aj_error* (*context_flags)(aj_instance* instance, aj_cuda_context context, uint32_t* flags);
  aj_error* (*context_device)(aj_instance* instance, aj_cuda_context context, uint32_t* ordinal);
  aj_error* (*synchronize_context)(aj_instance* instance, aj_cuda_context context);
  aj_error* (*get_limit)(aj_instance* instance, aj_cuda_context context, uint32_t limit, uint64_t* value);
  aj_error* (*set_limit)(aj_instance* instance, aj_cuda_context context, uint32_t limit, uint64_t value);

  /* Access goes one way: kernels in `context` may use the memory of `peer`. Copies work without it, more slowly. */
  aj_error* (*can_access_peer)(aj_device* device, uint32_t peer_ordinal, int* can);
  aj_error* (*enable_peer_access)(aj_instance* instance, aj_cuda_context context, aj_cuda_context peer);
  aj_error* (*disable_peer_access)(aj_instance* instance, aj_cuda_context context, aj_cuda_context peer);
} aj_cuda;

#ifdef __cplusplus
}
#endif

#endif
