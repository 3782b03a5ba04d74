/* The arrayjit plugin ABI: all that a backend sees of the host, and the host of a backend. C99.
 *
 * A plugin is a shared library that exports one symbol, `arrayjit_plugin`, and links nothing of the host's.
 *
 * Versions   The major version must match; a minor version only appends. A struct that starts with `size` may grow.
 *            Whoever owns its memory sets `size`, neither side touches what lies past it, and zero means default.
 *            Other structs never change. Fields named `reserved` are zero, and flags that a side does not know are
 *            ignored. A new type, opcode or other enum value reaches only a plugin that advertises it.
 * Errors     A call that can fail returns an `aj_error*`, NULL on success. No exception, exit or abort crosses.
 *            After a failure the host ignores the call's other results, and releases none of them.
 * Memory     Who allocates frees. A pointer passed to a call is valid until that call returns, unless it says more.
 *            Pointers are 64 bits. Strings end in a zero byte.
 * Threads    Any call may come from any thread, and at the same time as any other, unless it says otherwise. No call
 *            is using a handle while it is released. Plugins own no threads: they borrow the host's, through
 *            `aj_host.parallel_for`. Its tasks and `launch` run in the default floating-point mode, and keep it.
 * Processes  A plugin with `allocate` or `create_queue` is taken to have a driver, which does not survive a fork: the
 *            child runs nothing on it. The child may go on using any other plugin. At exit, handles may be left.
 *            A fork may come while another thread is in `compile` or `launch`, so a plugin that holds a lock there
 *            needs `pthread_atfork`.
 */
#ifndef ARRAYJIT_PLUGIN_H
#define ARRAYJIT_PLUGIN_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define AJ_ABI_MAJOR 1
#define AJ_ABI_MINOR 1

/* ---- Kernels ---------------------------------------------------------------------------------------------------- */

/* Element types. BOOL is scalar only, and is never in memory. Types under 32 bits are for storage: they are loaded,
 * stored, converted, bit-cast and moved between lanes, but see no arithmetic. Narrow floats, such as f16, arrive as
 * unsigned integers, with the instructions that convert them. */
typedef enum aj_type {
  AJ_VOID = 0,
  AJ_BOOL = 1,
  AJ_I8 = 2,
  AJ_I16 = 3,
  AJ_I32 = 4,
  AJ_I64 = 5,
  AJ_U8 = 6,
  AJ_U16 = 7,
  AJ_U32 = 8,
  AJ_U64 = 9,
  AJ_F32 = 10,
  AJ_F64 = 11 /* optional: without it, the host refuses programs that use f64 */
} aj_type;

/* Operations. Below, a, b, c and d are the operands in order, and `imm` is the immediate.
 *
 * Operands have the instruction's own type and lanes unless stated. Integers wrap, signed ones too. Floats follow
 * IEEE 754 with one rounding for each instruction: a plugin must never fuse a multiply with an add by itself, nor flush
 * a subnormal unless its target says so. Buffers may overlap, and the same memory may be read as two types.
 *
 * A *condition* is a scalar BOOL, or a *mask*: an I32 or I64 vector whose lanes are 0 or -1. */
typedef enum aj_op {
  /* Required of every plugin: 1 to 63. */
  AJ_OP_CONSTANT = 1, /* the low bits of imm, in every lane */
  AJ_OP_SCALAR = 2,   /* I64: the launch's scalar number imm */
  AJ_OP_GROUP = 3,    /* I64: which of the launch's groups this is */
  AJ_OP_BUFFER = 4,   /* the launch's buffer number imm, as elements of this type */
  AJ_OP_SCRATCH = 5,  /* a buffer at byte imm of memory private to this thread, at first undefined */

  /* Offsets are scalar I64 and count elements. Lanes are consecutive elements, aligned only as one element is. The
   * optional guard is a condition (a mask may be of either width). Where it is false memory is not touched. */
  AJ_OP_LOAD = 6,  /* buffer a at offset b; zero where the guard c is false */
  AJ_OP_STORE = 7, /* buffer a at offset b becomes c, where the guard d is true; has the type of c */

  AJ_OP_VARIABLE = 8, /* declares a variable that starts as a */
  AJ_OP_GET = 9,      /* what variable a holds now */
  AJ_OP_SET = 10,     /* variable a becomes b */

  /* These nest. A value is visible from its instruction to the end of the innermost loop or branch around it. */
  AJ_OP_LOOP = 11, /* I64: counts from a, while below b, in steps of imm > 0 */
  AJ_OP_END_LOOP = 12,
  AJ_OP_IF = 13, /* a is BOOL. Since 1.1, an imm of 1 hints that it is seldom true. */
  AJ_OP_ELSE = 14,
  AJ_OP_END_IF = 15,

  AJ_OP_ADD = 16,
  AJ_OP_SUB = 17,
  AJ_OP_MUL = 18,
  AJ_OP_DIV = 19, /* integers truncate; the host never divides them by zero, nor the lowest by -1 */
  AJ_OP_REM = 20, /* as C's % and fmod; floats are scalar only */
  AJ_OP_MIN = 21, /* exactly a < b ? a : b, so b if either is NaN */
  AJ_OP_MAX = 22, /* exactly a > b ? a : b */
  AJ_OP_NEG = 23, /* flips the sign of a float, zero included */

  AJ_OP_AND = 24, /* integers and BOOL */
  AJ_OP_OR = 25,
  AJ_OP_XOR = 26,
  AJ_OP_SHL = 27, /* integers; b is below the width */
  AJ_OP_SHR = 28, /* keeps the sign of a signed type */

  /* Comparing scalars gives BOOL; comparing vectors gives a mask whose lanes are as wide as theirs. */
  AJ_OP_EQ = 29,
  AJ_OP_NE = 30,
  AJ_OP_LT = 31,
  AJ_OP_LE = 32,
  AJ_OP_SELECT = 33, /* a ? b : c, where a is BOOL or a mask whose lanes are as wide as the result's */

  AJ_OP_CONVERT = 34, /* as a C cast, lane by lane, never to BOOL. A float that does not fit gives any integer. */
  AJ_OP_BITCAST = 35, /* between types of one width */

  /* Floats only, and exact. */
  AJ_OP_FMA = 36, /* a * b + c, rounded once */
  AJ_OP_SQRT = 37,
  AJ_OP_FLOOR = 38,
  AJ_OP_CEIL = 39,
  AJ_OP_TRUNC = 40,
  AJ_OP_ROUND = 41, /* ties go to even */

  /* Scalar floats only: the C functions of these names, within 4 ULP. The host brings its own vector math. */
  AJ_OP_EXP = 42,
  AJ_OP_EXP2 = 43,
  AJ_OP_EXPM1 = 44,
  AJ_OP_LOG = 45,
  AJ_OP_LOG2 = 46,
  AJ_OP_LOG1P = 47,
  AJ_OP_SIN = 48,
  AJ_OP_COS = 49,
  AJ_OP_TAN = 50,
  AJ_OP_ATAN2 = 51,
  AJ_OP_TANH = 52,
  AJ_OP_ERF = 53,
  AJ_OP_POW = 54,

  /* Required where `aj_target.vector_bytes` is not zero, along with vector forms of the above: 64 to 95.
   * Lanes are a power of two, at most 16. A vector may be narrower than a register, or twice as wide. */
  AJ_OP_BROADCAST = 64, /* the scalar a in every lane */
  AJ_OP_IOTA = 65,      /* integers: 0, 1, 2, ... */
  AJ_OP_EXTRACT = 66,   /* lane imm of a */
  AJ_OP_INSERT = 67,    /* a, with the scalar b in lane imm */
  AJ_OP_SHUFFLE = 68,   /* lane i is lane `aj_kernel.lane_table[imm + i]` of a followed by b */
  AJ_OP_ANY = 69,       /* BOOL: whether any lane of the mask a is set */

  /* Required where `aj_target.max_workgroup` is not zero: 96 to 127.
   * A kernel may have several workgroup buffers, all outside loops and branches; align each to 16 bytes. All threads
   * of a group reach each barrier. Atomics act only on the launch's buffers, and on types of 32 or 64 bits. */
  AJ_OP_THREAD = 96,           /* I64: which thread of its group this is */
  AJ_OP_WORKGROUP_BUFFER = 97, /* a buffer of imm elements that the group's threads share, at first undefined */
  AJ_OP_BARRIER = 98,          /* waits for the group's threads, and shows each the others' stores to any buffer */
  AJ_OP_ATOMIC_SWAP_IF = 99,   /* integers: buffer a at offset b becomes d if it was c; gives what it was */
  AJ_OP_BREAK_IF = 100,        /* leaves the innermost loop, which holds no barrier, if the BOOL a is true */

  /* Optional, each by its bit in `aj_target.optional_ops`: 128 to 191. Every later opcode is optional. */
  AJ_OP_PREFETCH = 128, /* buffer a at offset b, perhaps outside it, is needed soon. Else: left out. */
  /* Adds c to buffer a at offset b. Gives nothing, and has the type of c. Else: a loop around ATOMIC_SWAP_IF. */
  AJ_OP_ATOMIC_ADD = 129,
  /* a, of 32 or 64 bits, as thread b (I32) of this subgroup has it. All threads of the subgroup reach it, and the
   * workgroup is a multiple of the subgroup. Else: through a workgroup buffer. */
  AJ_OP_SUBGROUP_SHUFFLE = 130,
  /* Since 1.1. A STORE with no guard, of what is too large to cache and is not read again. Else: STORE. */
  AJ_OP_STREAM = 131,
  /* Since 1.1. Lane i is the element of buffer a, of 32 or 64 bits, at offset b plus lane i of the I32 vector c.
   * Offer it only where it is faster than what the host does without it: a LOAD for each lane. */
  AJ_OP_GATHER = 132,
  /* Since 1.1. Integers: how many bits of a are set. Else: shifts, masks and sums. */
  AJ_OP_POPCOUNT = 133
} aj_op;

#define AJ_OPTIONAL_OP_BIT(op) (UINT64_C(1) << ((op)-AJ_OP_PREFETCH))
#define AJ_NO_OPERAND UINT32_MAX

/* One step of a kernel. An operand is the position of an earlier instruction in the same kernel. */
typedef struct aj_instruction {
  uint16_t op;          /* aj_op */
  uint8_t type;         /* aj_type of the result, or VOID */
  uint8_t lanes;        /* 1 for a scalar */
  uint32_t operands[4]; /* unused ones are AJ_NO_OPERAND */
  uint32_t reserved;
  int64_t imm;
} aj_instruction;

/* What each group of a launch does. Groups are independent, and may run in any order or all at once. */
typedef struct aj_kernel {
  size_t size;
  const char* hint; /* a user's words, in any bytes: sanitize them before they go near generated code */
  const aj_instruction* instructions;
  const uint8_t* lane_table;
  uint32_t instruction_count;
  uint32_t buffer_count;
  uint32_t scalar_count;
  uint32_t workgroup; /* exactly the threads in each group; zero on a target without workgroups */
  uint64_t scratch_bytes;
} aj_kernel;

typedef struct aj_module {
  size_t size;
  const aj_kernel* const* kernels;
  uint32_t kernel_count;
  uint32_t reserved;
} aj_module;

/* ---- Values that cross ------------------------------------------------------------------------------------------ */

/* A failure, with the compiler's log if there is one. The host reads it and then calls `release`. */
typedef struct aj_error {
  const char* message;
  void (*release)(struct aj_error* self);
} aj_error;

/* Bytes or text from the plugin, which last until the host calls `release(owner)`. */
typedef struct aj_bytes {
  const void* data;
  size_t length;
  void* owner;
  void (*release)(void* owner); /* NULL if there is nothing to free */
} aj_bytes;

typedef struct aj_option {
  const char* key;
  const char* value;
} aj_option;

typedef enum aj_target_flag {
  AJ_TARGET_FAST_FMA = 1,      /* FMA costs no more than a multiply, so the host fuses */
  AJ_TARGET_NO_SUBNORMALS = 2, /* subnormal floats become zero */
  AJ_TARGET_BREAKS = 4         /* since 1.1: it takes BREAK_IF, even with no workgroups */
} aj_target_flag;

/* All that the host's compiler knows of an architecture. */
typedef struct aj_target {
  size_t size;
  /* Differs whenever the same module might compile to other code: compiler, flags, resolved processor features.
   * Found without starting a process. Lasts as long as the instance. NULL: nothing is cached. */
  const char* fingerprint;
  uint64_t optional_ops;     /* AJ_OPTIONAL_OP_BIT of each */
  uint32_t types;            /* 1 << aj_type of each; BOOL to F32 are required */
  uint32_t flags;            /* aj_target_flag */
  uint32_t vector_bytes;     /* zero: scalars only */
  uint32_t vector_registers; /* with workgroups: the 32-bit registers that one thread may use */
  uint64_t l1_bytes;         /* data caches of one core */
  uint64_t l2_bytes;
  uint32_t max_workgroup;   /* zero on CPUs, where a group is one thread */
  uint32_t subgroup;        /* the threads that a subgroup shuffle spans: a warp */
  uint64_t workgroup_bytes; /* the most that a kernel's workgroup buffers may hold together */
} aj_target;

typedef enum aj_device_flag {
  AJ_DEVICE_HOST_MEMORY = 1 /* a memory handle is a host address: the host allocates and copies by itself */
} aj_device_flag;

/* Its strings last as long as the instance. */
typedef struct aj_device_info {
  size_t size;
  const char* name;
  const char* architecture; /* for `describe_target` and `compile` */
  uint64_t memory_bytes;
  uint32_t flags; /* aj_device_flag */
  uint32_t processors;
  uint32_t copy_engines;
  uint32_t reserved;
} aj_device_info;

/* Handles, each defined by the plugin. The host releases every handle before the one that it was made from, and an
 * image or a queue only once the work that was queued with it has finished or failed. */
typedef struct aj_instance aj_instance; /* the plugin, started with one set of options */
typedef struct aj_code aj_code;         /* a compiled module */
typedef struct aj_device aj_device;
typedef struct aj_image aj_image; /* code loaded on a device; independent of the aj_code from then on */
typedef struct aj_queue aj_queue;
typedef struct aj_event aj_event;

typedef struct aj_buffer {
  void* memory;
  uint64_t offset; /* in bytes */
} aj_buffer;

typedef struct aj_launch {
  size_t size;
  const aj_buffer* buffers; /* the memory itself lasts until the kernel has finished */
  const int64_t* scalars;
  int64_t groups; /* at least 1; times `workgroup` (if any), below 2^31 */
  uint64_t scratch_bytes;
  uint32_t kernel; /* its position in the module */
  uint32_t buffer_count;
  uint32_t scalar_count;
  uint32_t workgroup;
} aj_launch;

/* The forms that hand-written kernels come in. Each is followed by a zero byte that its length leaves out. */
typedef enum aj_custom_form {
  AJ_CUSTOM_SOURCE = 0, /* text in the plugin's language */
  AJ_CUSTOM_BINARY = 1, /* a module that the vendor's tools built */
  AJ_CUSTOM_FILE = 2    /* the path of such a module */
} aj_custom_form;

/* An argument of a hand-written kernel: the `bytes` at `value`, or if that is NULL, a pointer into `buffer`. */
typedef struct aj_argument {
  aj_buffer buffer;
  const void* value;
  uint64_t bytes;
} aj_argument;

typedef struct aj_custom_launch {
  size_t size;
  const char* kernel; /* its name in the module */
  const aj_argument* arguments;
  uint32_t argument_count;
  uint32_t groups[3];       /* each at least 1 */
  uint32_t workgroup[3];    /* likewise */
  uint32_t workgroup_bytes; /* shared memory, beyond what the kernel declares with a size */
} aj_custom_launch;

/* Since 1.1. A plugin declines a type that it does not know. */
typedef enum aj_factor_type {
  AJ_FACTOR_F32 = 0,
  AJ_FACTOR_F64 = 1,
  AJ_FACTOR_F16 = 2,
  AJ_FACTOR_BF16 = 3
} aj_factor_type;

/* Since 1.1. Element [i, j] of matrix n is at n * batch_stride + i * leading + j, counted in elements, or if it is
 * transposed, at n * batch_stride + j * leading + i. Strides are positive, and `leading` spans at least a row (or if
 * transposed, a column). A matrix is aligned only as one element is. */
typedef struct aj_matrix {
  int64_t leading;
  int64_t batch_stride;
  uint32_t is_transposed;
  uint32_t reserved;
} aj_matrix;

/* Since 1.1. For each of the batches, c[i, j] becomes the sum over k of a[i, k] * b[k, j]. Every size is at least 1.
 * c and the sums are F64 for F64 factors, and otherwise F32. Terms may be added in any order, fused or not, but every
 * bit of each factor counts: no TF32. c is never transposed, is at first undefined, and overlaps neither itself nor
 * a or b. What lies in its gaps must be left alone. */
typedef struct aj_product {
  size_t size;
  int64_t batches;
  int64_t rows;    /* of a and c */
  int64_t columns; /* of b and c */
  int64_t terms;
  aj_matrix a;
  aj_matrix b;
  aj_matrix c;
  uint32_t factor_type; /* aj_factor_type of a and b */
  uint32_t reserved;
} aj_product;

typedef enum aj_copy_kind { AJ_COPY_TO_DEVICE = 0, AJ_COPY_TO_HOST = 1, AJ_COPY_ON_DEVICE = 2 } aj_copy_kind;

typedef enum aj_log_level { AJ_LOG_ERROR = 0, AJ_LOG_WARNING = 1, AJ_LOG_INFO = 2, AJ_LOG_DEBUG = 3 } aj_log_level;

/* ---- The two tables --------------------------------------------------------------------------------------------- */

typedef void (*aj_range_task)(void* closure, int64_t begin, int64_t end, void* scratch);

/* The host's services, which any thread may call. The table lasts as long as the instance that was started with it. */
typedef struct aj_host {
  size_t size;
  void* context;
  void (*log)(void* context, uint32_t level, const char* message); /* `level` is an aj_log_level */
  /* Calls `task` on disjoint ranges that cover 0 to `count`, on the host's threads and the caller's, and returns when
   * all are done. Each call gets `scratch_bytes` of its own, aligned to 64. Nonzero: there was no memory for that,
   * or the user interrupted the launch; some ranges may have run.
   * A task must return, and must not call `parallel_for`. Nor should it wait: other kernels need those threads. */
  int (*parallel_for)(void* context, int64_t count, uint64_t scratch_bytes, aj_range_task task, void* closure);
  uint32_t threads; /* at least 1: the most threads that one `parallel_for` uses, or compilers worth starting */
  uint32_t reserved;
} aj_host;

/* A backend. The table lasts until the process ends: the host never unloads a plugin. */
typedef struct aj_plugin {
  size_t size;
  uint32_t major;
  uint32_t minor;

  /* Required. `start` fails, with the reason, if nothing can be compiled here; it does not need a device.
   * `describe_target` fails for an architecture that is not the plugin's: that is how the host finds whose it is. */
  aj_error* (*start)(const aj_host* host, const aj_option* options, size_t option_count, aj_instance** instance);
  void (*stop)(aj_instance* instance);
  aj_error* (*describe_target)(aj_instance* instance, const char* architecture, aj_target* target);
  aj_error* (*compile)(aj_instance* instance, const char* architecture, const aj_module* module, aj_code** code);
  void (*release_code)(aj_code* code);

  /* Required. With no device, `count_devices` fails with the reason. If the machine has no such device, or no driver
   * for one, that message or `start`'s begins with "not on this machine: ". A host that has another backend to use
   * then gives no warning. */
  aj_error* (*count_devices)(aj_instance* instance, uint32_t* count);
  aj_error* (*describe_device)(aj_instance* instance, uint32_t ordinal, aj_device_info* info);
  aj_error* (*open_device)(aj_instance* instance, uint32_t ordinal, aj_device** device);
  void (*close_device)(aj_device* device);
  aj_error* (*load)(aj_device* device, const aj_code* code, aj_image** image);
  void (*unload)(aj_image* image);
  /* Here and below: with a queue, the work is added to it; with NULL, it is finished when the call returns. */
  aj_error* (*launch)(aj_image* image, aj_queue* queue, const aj_launch* launch);

  /* Required unless every device has AJ_DEVICE_HOST_MEMORY. `bytes` is never zero, and the host frees only what no
   * queue still uses. Its side of a copy is an address and an offset, and lasts until the copy has finished. */
  aj_error* (*allocate)(aj_device* device, uint64_t bytes, void** memory);
  void (*deallocate)(aj_device* device, void* memory);
  aj_error* (*copy)(aj_device* device, aj_queue* queue, uint32_t kind, aj_buffer to, aj_buffer from, uint64_t bytes);
  /* Optional. Else: the host copies zeros to the device. */
  aj_error* (*zero)(aj_device* device, aj_queue* queue, aj_buffer to, uint64_t bytes);

  /* Optional, both or neither. Else: nothing is cached. Bytes come back only to a target with the same fingerprint. */
  aj_error* (*export_code)(const aj_code* code, aj_bytes* bytes);
  aj_error* (*import_code)(aj_instance* instance, const void* data, size_t length, aj_code** code);
  /* Optional: the text that `compile` would compile. Else: the host says that there is none. */
  aj_error* (*print_source)(aj_instance* instance, const char* architecture, const aj_module* module, aj_bytes* text);

  /* Optional, all or none: native queues. Else: every queue passed is NULL. One thread at a time adds to a queue.
   * Queued work that fails is reported by `wait_event` and `poll_event`, at least for the first event after it. */
  aj_error* (*create_queue)(aj_device* device, aj_queue** queue);
  void (*destroy_queue)(aj_queue* queue);
  aj_error* (*record_event)(aj_queue* queue, aj_event** event); /* done when all that the queue now holds is */
  aj_error* (*queue_after)(aj_queue* queue, aj_event* event);   /* what is added from now on waits for the event */
  aj_error* (*wait_event)(aj_event* event);
  aj_error* (*poll_event)(aj_event* event, int* done);
  void (*release_event)(aj_event* event); /* it need not be done, and a queue may still be waiting for it */
  /* Optional. Else: the host's clock. Both events are done. */
  aj_error* (*time_between)(aj_event* first, aj_event* last, double* seconds);

  /* Optional: a vendor's own table of that name, or NULL. It starts with its `size`, and lasts as long as the instance.
   * Each function in it returns an `aj_error*`, and takes first the `aj_instance*` or `aj_device*` it is about. */
  const void* (*extension)(aj_instance* instance, const char* name);

  /* Optional, both or neither: hand-written kernels. `unload` releases the image. Else: the host refuses them. */
  aj_error* (*load_custom)(aj_device* device, uint32_t form, const void* data, size_t length, aj_image** image);
  aj_error* (*launch_custom)(aj_image* image, aj_queue* queue, const aj_custom_launch* launch);

  /* Optional: a copy to `device`, whose queue this is, from another of this instance. Else: through the host. */
  aj_error* (*copy_peer)(aj_device* device, aj_queue* queue, aj_buffer to, aj_device* source, aj_buffer from,
                         uint64_t bytes);

  /* Since 1.1. Optional, both or neither: matrix products by a library or a matrix unit. Else: they come as kernels.
   * `accept_product` gives the name of what would run it, which lasts as long as the instance, or NULL to decline.
   * It needs no device, and always gives the same answer. `multiply` gets only what was accepted for its device's
   * architecture, runs in the default floating-point mode, and may use a library's own threads. */
  const char* (*accept_product)(aj_instance* instance, const char* architecture, const aj_product* product);
  aj_error* (*multiply)(aj_device* device, aj_queue* queue, const aj_product* product, aj_buffer a, aj_buffer b,
                        aj_buffer c);
} aj_plugin;

/* The one exported symbol. Given the host's version, it returns a table of that major version if it has one, and
 * otherwise its newest, of which the host then reads only `size`, `major` and `minor`. */
#define AJ_ENTRY_POINT "arrayjit_plugin"
typedef const aj_plugin* (*aj_entry_point)(uint32_t host_major, uint32_t host_minor);
__attribute__((visibility("default"))) const aj_plugin* arrayjit_plugin(uint32_t host_major, uint32_t host_minor);

/* Structs that cannot grow. */
typedef char aj_instruction_layout[sizeof(aj_instruction) == 32 && offsetof(aj_instruction, imm) == 24 ? 1 : -1];
typedef char aj_error_layout[sizeof(aj_error) == 16 && offsetof(aj_error, release) == 8 ? 1 : -1];
typedef char aj_bytes_layout[sizeof(aj_bytes) == 32 && offsetof(aj_bytes, release) == 24 ? 1 : -1];
typedef char aj_option_layout[sizeof(aj_option) == 16 && offsetof(aj_option, value) == 8 ? 1 : -1];
typedef char aj_buffer_layout[sizeof(aj_buffer) == 16 && offsetof(aj_buffer, offset) == 8 ? 1 : -1];
typedef char aj_argument_layout[sizeof(aj_argument) == 32 && offsetof(aj_argument, bytes) == 24 ? 1 : -1];
typedef char aj_matrix_layout[sizeof(aj_matrix) == 24 && offsetof(aj_matrix, is_transposed) == 16 ? 1 : -1];

#ifdef __cplusplus
}
#endif

#endif
