/* The hook that the extensions of GPU plugins share. C99. */
#ifndef ARRAYJIT_DRIVER_HOOK_H
#define ARRAYJIT_DRIVER_HOOK_H

#ifdef __cplusplus
extern "C" {
#endif

/* Runs after each call that the plugin makes to its driver, on the thread that made it, and for one call at a time.
 * `call` is the name in the vendor's manual. `status` is what the call returned, zero on success. The hook does not
 * see the calls that put a failure into words, or clear the driver's record of it. It must not throw, or call
 * arrayjit. */
typedef void (*aj_driver_hook)(void* closure, const char* call, int status);

#ifdef __cplusplus
}
#endif

#endif
