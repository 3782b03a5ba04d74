/* The least that an arrayjit plugin can be: an interpreter of the required instructions, behind the required slots.
 *
 *   cc -std=c99 -O2 -shared -fPIC -I PREFIX/include interpreter.c -o interpreter.so -lm
 *   arrayjit check-plugin interpreter.so
 *
 * It has no vectors and no f64, and its device's memory is the host's. It takes the machine to be little-endian. */

#include <arrayjit/plugin.h>
#include <math.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

/* ---- Values ----------------------------------------------------------------------------------------------------- */

/* What an instruction gives. An integer is kept widened to 64 bits, so one piece of code serves every width. */
typedef union value {
  uint64_t u;
  int64_t i;
  float f;
  char* buffer;
} value;

static const unsigned char bytes_in[] = {[AJ_BOOL] = 1, [AJ_I8] = 1,  [AJ_I16] = 2, [AJ_I32] = 4, [AJ_I64] = 8,
                                         [AJ_U8] = 1,   [AJ_U16] = 2, [AJ_U32] = 4, [AJ_U64] = 8, [AJ_F32] = 4};

static bool is_signed(aj_type type) { return type >= AJ_I8 && type <= AJ_I64; }

/* The low bits of `bits`, as a value of that type. */
static value wrap(aj_type type, uint64_t bits) {
  const int unused = 64 - 8 * bytes_in[type];
  value x = {bits << unused};
  if (is_signed(type)) x.i >>= unused;
  if (!is_signed(type)) x.u >>= unused;
  return x;
}

static bool equal(aj_type type, value a, value b) { return type == AJ_F32 ? a.f == b.f : a.u == b.u; }

static bool less(aj_type type, value a, value b) {
  if (type == AJ_F32) return a.f < b.f;
  return is_signed(type) ? a.i < b.i : a.u < b.u;
}

static value convert(aj_type to, aj_type from, value a) {
  if (from == AJ_F32 && to == AJ_F32) return a;
  if (to == AJ_F32) return (value){.f = is_signed(from) ? (float)a.i : (float)a.u};
  if (from != AJ_F32) return wrap(to, a.u);
  /* A float that does not fit may give any integer, but C leaves its cast undefined. */
  if (!(fabsf(a.f) < 0x1p64F)) return (value){0};
  return wrap(to, a.f < 0 ? -(uint64_t)-a.f : (uint64_t)a.f);
}

static uint64_t integer_arithmetic(aj_op op, aj_type type, value a, value b) {
  switch (op) {
    case AJ_OP_ADD: return a.u + b.u;
    case AJ_OP_SUB: return a.u - b.u;
    case AJ_OP_MUL: return a.u * b.u;
    case AJ_OP_DIV: return is_signed(type) ? (uint64_t)(a.i / b.i) : a.u / b.u;
    case AJ_OP_REM: return is_signed(type) ? (uint64_t)(a.i % b.i) : a.u % b.u;
    case AJ_OP_NEG: return -a.u;
    case AJ_OP_AND: return a.u & b.u;
    case AJ_OP_OR: return a.u | b.u;
    case AJ_OP_XOR: return a.u ^ b.u;
    case AJ_OP_SHL: return a.u << b.u;
    case AJ_OP_SHR: return is_signed(type) ? (uint64_t)(a.i >> b.u) : a.u >> b.u;
    default: return 0; /* The host sends only what the target advertises. */
  }
}

static float float_arithmetic(aj_op op, float a, float b, float c) {
  switch (op) {
    case AJ_OP_ADD: return a + b;
    case AJ_OP_SUB: return a - b;
    case AJ_OP_MUL: return a * b;
    case AJ_OP_DIV: return a / b;
    case AJ_OP_REM: return fmodf(a, b);
    case AJ_OP_NEG: return -a;
    case AJ_OP_FMA: return fmaf(a, b, c);
    case AJ_OP_SQRT: return sqrtf(a);
    case AJ_OP_FLOOR: return floorf(a);
    case AJ_OP_CEIL: return ceilf(a);
    case AJ_OP_TRUNC: return truncf(a);
    case AJ_OP_ROUND: return nearbyintf(a);
    case AJ_OP_EXP: return expf(a);
    case AJ_OP_EXP2: return exp2f(a);
    case AJ_OP_EXPM1: return expm1f(a);
    case AJ_OP_LOG: return logf(a);
    case AJ_OP_LOG2: return log2f(a);
    case AJ_OP_LOG1P: return log1pf(a);
    case AJ_OP_SIN: return sinf(a);
    case AJ_OP_COS: return cosf(a);
    case AJ_OP_TAN: return tanf(a);
    case AJ_OP_ATAN2: return atan2f(a, b);
    case AJ_OP_TANH: return tanhf(a);
    case AJ_OP_ERF: return erff(a);
    case AJ_OP_POW: return powf(a, b);
    default: return NAN;
  }
}

/* ---- Kernels ---------------------------------------------------------------------------------------------------- */

typedef struct kernel {
  aj_instruction* steps;
  uint32_t count;
} kernel;

/* One group of a launch, at work. */
typedef struct frame {
  kernel kernel;
  const aj_launch* launch;
  int64_t group;
  char* scratch;
  value* values; /* the latest from each instruction */
} frame;

static value operand(const frame* f, const aj_instruction* step, int which) {
  return step->operands[which] == AJ_NO_OPERAND ? (value){0} : f->values[step->operands[which]];
}

static bool guard_passes(const frame* f, const aj_instruction* step, int which) {
  return step->operands[which] == AJ_NO_OPERAND || operand(f, step, which).u;
}

/* Does any instruction but a loop or a branch. */
static value evaluate(const frame* f, const aj_instruction* step) {
  const aj_type type = step->type;
  const aj_type type_of_a = step->operands[0] == AJ_NO_OPERAND ? AJ_VOID : f->kernel.steps[step->operands[0]].type;
  const value a = operand(f, step, 0);
  const value b = operand(f, step, 1);
  const value c = operand(f, step, 2);
  const aj_buffer* buffers = f->launch->buffers;
  uint64_t loaded = 0;
  switch (step->op) {
    case AJ_OP_CONSTANT: return wrap(type, step->imm);
    case AJ_OP_SCALAR: return (value){.i = f->launch->scalars[step->imm]};
    case AJ_OP_GROUP: return (value){.i = f->group};
    case AJ_OP_BUFFER: return (value){.buffer = (char*)buffers[step->imm].memory + buffers[step->imm].offset};
    case AJ_OP_SCRATCH: return (value){.buffer = f->scratch + step->imm};
    case AJ_OP_LOAD:
      if (guard_passes(f, step, 2)) memcpy(&loaded, a.buffer + b.i * bytes_in[type], bytes_in[type]);
      return wrap(type, loaded);
    case AJ_OP_STORE:
      if (guard_passes(f, step, 3)) memcpy(a.buffer + b.i * bytes_in[type], &c, bytes_in[type]);
      return c;
    case AJ_OP_VARIABLE:
    case AJ_OP_GET: return a;
    case AJ_OP_SET: return f->values[step->operands[0]] = b;
    case AJ_OP_MIN: return less(type, a, b) ? a : b;
    case AJ_OP_MAX: return less(type, b, a) ? a : b;
    case AJ_OP_EQ: return (value){equal(type_of_a, a, b)};
    case AJ_OP_NE: return (value){!equal(type_of_a, a, b)};
    case AJ_OP_LT: return (value){less(type_of_a, a, b)};
    case AJ_OP_LE: return (value){less(type_of_a, a, b) || equal(type_of_a, a, b)};
    case AJ_OP_SELECT: return a.u ? b : c;
    case AJ_OP_CONVERT: return convert(type, type_of_a, a);
    case AJ_OP_BITCAST: return wrap(type, a.u);
    default:
      if (type == AJ_F32) return (value){.f = float_arithmetic(step->op, a.f, b.f, c.f)};
      return wrap(type, integer_arithmetic(step->op, type, a, b));
  }
}

/* The position of the END_LOOP, ELSE or END_IF that closes what opens at `at`. */
static uint32_t end_of(const aj_instruction* steps, uint32_t at) {
  for (int depth = 0;;) {
    const aj_op op = steps[++at].op;
    if (op == AJ_OP_LOOP || op == AJ_OP_IF) ++depth;
    if (op == AJ_OP_ELSE && depth == 0) return at;
    if ((op == AJ_OP_END_LOOP || op == AJ_OP_END_IF) && depth-- == 0) return at;
  }
}

/* Runs from `at` to the end of the loop body or the kernel. */
static void run_from(const frame* f, uint32_t at) {
  const aj_instruction* steps = f->kernel.steps;
  for (; at < f->kernel.count; ++at) {
    const aj_instruction* step = &steps[at];
    switch (step->op) {
      case AJ_OP_LOOP:
        for (value i = operand(f, step, 0); i.i < operand(f, step, 1).i; i.i += step->imm) {
          f->values[at] = i;
          run_from(f, at + 1);
        }
        at = end_of(steps, at);
        break;
      case AJ_OP_END_LOOP: return;
      case AJ_OP_IF:
        if (!operand(f, step, 0).u) at = end_of(steps, at);
        break;
      case AJ_OP_ELSE: at = end_of(steps, at); break;
      case AJ_OP_END_IF: break;
      default: f->values[at] = evaluate(f, step);
    }
  }
}

/* The host calls this on its threads. Each gets memory of its own, which holds the values and then the scratch. */
static void run_groups(void* closure, int64_t begin, int64_t end, void* memory) {
  frame f = *(const frame*)closure;
  f.values = memory;
  f.scratch = (char*)(f.values + f.kernel.count);
  for (f.group = begin; f.group < end; ++f.group) run_from(&f, 0);
}

/* ---- The slots -------------------------------------------------------------------------------------------------- */

/* The plugin says what each handle is. Here, compiled code is just a copy of the kernels, and so is an image. */
struct aj_instance {
  const aj_host* host;
};

struct aj_device {
  const aj_host* host;
};

struct aj_code {
  uint32_t count;
  kernel kernels[];
};

struct aj_image {
  const aj_host* host;
  aj_code* code;
};

static void keep_error(aj_error* error) { (void)error; }
static aj_error out_of_memory = {"out of memory", keep_error};
static aj_error unknown_architecture = {"the interpreter's only architecture is 'any'", keep_error};
static aj_error unknown_option = {"the interpreter takes no options", keep_error};

static aj_error* start(const aj_host* host, const aj_option* options, size_t option_count, aj_instance** instance) {
  (void)options;
  if (option_count != 0) return &unknown_option;
  *instance = malloc(sizeof **instance);
  if (!*instance) return &out_of_memory;
  (*instance)->host = host;
  return NULL;
}

static void stop(aj_instance* instance) { free(instance); }

/* Fields that are left at zero mean no vectors, no optional instructions, and the host's defaults. */
static aj_error* describe_target(aj_instance* instance, const char* architecture, aj_target* target) {
  (void)instance;
  if (strcmp(architecture, "any") != 0) return &unknown_architecture;
  for (int type = AJ_BOOL; type <= AJ_F32; ++type) target->types |= 1U << type;
  return NULL;
}

static void release_code(aj_code* code) {
  for (uint32_t k = 0; code && k < code->count; ++k) free(code->kernels[k].steps);
  free(code);
}

static aj_code* new_code(uint32_t room) { return calloc(1, sizeof(aj_code) + room * sizeof(kernel)); }

/* Gives `code` with one more kernel. Without memory for that, it releases `code` and gives NULL. */
static aj_code* with_kernel(aj_code* code, const aj_instruction* steps, uint32_t count) {
  aj_instruction* copy = code ? calloc(count + 1, sizeof *copy) : NULL;
  if (!copy) return release_code(code), NULL;
  for (uint32_t at = 0; at < count; ++at) copy[at] = steps[at];
  code->kernels[code->count++] = (kernel){copy, count};
  return code;
}

static aj_error* compile(aj_instance* instance, const char* architecture, const aj_module* module, aj_code** code) {
  (void)instance, (void)architecture;
  *code = new_code(module->kernel_count);
  for (uint32_t k = 0; k < module->kernel_count; ++k) {
    *code = with_kernel(*code, module->kernels[k]->instructions, module->kernels[k]->instruction_count);
  }
  return *code ? NULL : &out_of_memory;
}

static aj_error* count_devices(aj_instance* instance, uint32_t* count) {
  (void)instance;
  *count = 1;
  return NULL;
}

static aj_error* describe_device(aj_instance* instance, uint32_t ordinal, aj_device_info* info) {
  (void)instance, (void)ordinal;
  info->name = "CPU, interpreted";
  info->architecture = "any";
  info->flags = AJ_DEVICE_HOST_MEMORY;
  return NULL;
}

static aj_error* open_device(aj_instance* instance, uint32_t ordinal, aj_device** device) {
  (void)ordinal;
  *device = malloc(sizeof **device);
  if (!*device) return &out_of_memory;
  (*device)->host = instance->host;
  return NULL;
}

static void close_device(aj_device* device) { free(device); }

/* The host may release the code while the image is still in use. */
static aj_error* load(aj_device* device, const aj_code* code, aj_image** image) {
  aj_code* copy = new_code(code->count);
  for (uint32_t k = 0; k < code->count; ++k) copy = with_kernel(copy, code->kernels[k].steps, code->kernels[k].count);
  *image = copy ? malloc(sizeof **image) : NULL;
  if (!*image) return release_code(copy), &out_of_memory;
  **image = (aj_image){device->host, copy};
  return NULL;
}

static void unload(aj_image* image) {
  release_code(image->code);
  free(image);
}

static aj_error* launch(aj_image* image, aj_queue* queue, const aj_launch* launch) {
  (void)queue; /* Always NULL, since this plugin makes none. */
  frame f = {.kernel = image->code->kernels[launch->kernel], .launch = launch};
  const uint64_t bytes = f.kernel.count * sizeof(value) + launch->scratch_bytes;
  const aj_host* host = image->host;
  return host->parallel_for(host->context, launch->groups, bytes, run_groups, &f) == 0 ? NULL : &out_of_memory;
}

const aj_plugin* arrayjit_plugin(uint32_t host_major, uint32_t host_minor) {
  (void)host_major, (void)host_minor;
  static const aj_plugin table = {
      .size = sizeof table,
      .major = AJ_ABI_MAJOR,
      .minor = AJ_ABI_MINOR,
      .start = start,
      .stop = stop,
      .describe_target = describe_target,
      .compile = compile,
      .release_code = release_code,
      .count_devices = count_devices,
      .describe_device = describe_device,
      .open_device = open_device,
      .close_device = close_device,
      .load = load,
      .unload = unload,
      .launch = launch,
  };
  return &table;
}
