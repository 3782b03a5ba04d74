/* A plugin in C99 that compiles nothing, with whichever fault its build defines. Given an option, it fails to start
 * with that option's value. Its source text is a record of the calls that released something. */

#include <string.h>

#include "arrayjit/plugin.h"

#ifndef NO_ENTRY_POINT

static char released[256];

static void note(const char* call) { strncat(released, call, sizeof released - strlen(released) - 1); }

static void release_error(aj_error* error) { (void)error, note("error "); }
static void stop(aj_instance* instance) { (void)instance, note("instance "); }
static void release_code(aj_code* code) { (void)code, note("code "); }
static void close_device(aj_device* device) { (void)device, note("device "); }
static void unload(aj_image* image) { (void)image, note("image "); }

#pragma GCC diagnostic ignored "-Wunused-parameter"
/* NOLINTBEGIN(misc-unused-parameters) */

static aj_error* start(const aj_host* host, const aj_option* options, size_t count, aj_instance** instance) {
  static aj_error error = {NULL, release_error};
#ifdef MISSING_SYMBOL
  extern void vendor_function(void);
  vendor_function();
#endif
  if (count == 0) return NULL;
  error.message = options[0].value;
  return &error;
}

static aj_error* describe_target(aj_instance* instance, const char* architecture, aj_target* target) {
  target->l2_bytes = 12345;
  return NULL;
}

static aj_error* compile(aj_instance* instance, const char* architecture, const aj_module* module, aj_code** code) {
  return NULL;
}

static aj_error* count_devices(aj_instance* instance, uint32_t* count) {
  *count = 2;
  return NULL;
}

/* Device 1 has memory of its own, which this plugin has no way to allocate. */
static aj_error* describe_device(aj_instance* instance, uint32_t ordinal, aj_device_info* info) {
  info->flags = ordinal == 0 ? AJ_DEVICE_HOST_MEMORY : 0;
  return NULL;
}

static aj_error* open_device(aj_instance* instance, uint32_t ordinal, aj_device** device) { return NULL; }
static aj_error* load(aj_device* device, const aj_code* code, aj_image** image) { return NULL; }
static aj_error* launch(aj_image* image, aj_queue* queue, const aj_launch* launch) { return NULL; }

static void forget(void* owner) { released[0] = '\0'; }

static aj_error* print_source(aj_instance* instance, const char* architecture, const aj_module* module,
                              aj_bytes* text) {
  *text = (aj_bytes){released, strlen(released), NULL, forget};
  return NULL;
}

const aj_plugin* arrayjit_plugin(uint32_t host_major, uint32_t host_minor) {
  static aj_plugin sound = {sizeof sound,  AJ_ABI_MAJOR,    AJ_ABI_MINOR, start,
                            stop,          describe_target, compile,      release_code,
                            count_devices, describe_device, open_device,  close_device,
                            load,          unload,          launch,       .print_source = print_source};
  aj_plugin* table = &sound;
#if defined(NO_TABLE)
  table = NULL;
#elif defined(NEWER_MAJOR)
  table->major = AJ_ABI_MAJOR + 1;
  table->minor = 0;
#elif defined(NO_LAUNCH)
  table->launch = NULL;
#elif defined(HALF_A_CACHE)
  memset(&table->export_code, 1, sizeof table->export_code);
#endif
  return table;
}

/* NOLINTEND(misc-unused-parameters) */
#endif
