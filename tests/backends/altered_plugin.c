/* The example plugin, changed in the way that $ALTERATION names. It always refuses what it has not advertised. */

#define arrayjit_plugin unaltered_plugin /* NOLINT(readability-identifier-naming) */
#include "../../examples/plugin/interpreter.c"
#undef arrayjit_plugin

#include <signal.h>
#include <unistd.h>

#pragma GCC diagnostic ignored "-Wunused-parameter"
/* NOLINTBEGIN(misc-unused-parameters) */

static bool is(const char* alteration) {
  const char* chosen = getenv("ALTERATION");
  return chosen && strcmp(chosen, alteration) == 0;
}

static aj_error* alter_step(aj_instruction* step) {
  static aj_error not_required = {"an instruction that was not advertised", keep_error};
  static aj_error no_tan = {"tan is not written yet", keep_error};
  if (step->op >= AJ_OP_BROADCAST || step->lanes != 1 || step->type == AJ_F64) return &not_required;
  if (step->op == AJ_OP_CEIL && is("wrong_opcode")) step->op = AJ_OP_FLOOR;
  if (step->op == AJ_OP_TAN && is("missing_opcode")) return &no_tan;
  if (step->op == AJ_OP_TAN && is("crash")) (void)raise(SIGSEGV);
  if (step->op == AJ_OP_TAN && is("exit")) _exit(0);
  if (step->op == AJ_OP_LOAD && is("no_guards")) step->operands[2] = AJ_NO_OPERAND;
  return NULL;
}

static aj_error* altered_load(aj_device* device, const aj_code* code, aj_image** image) {
  while (is("hang")) pause();
  aj_error* error = load(device, code, image);
  if (error) return error;
  for (uint32_t k = 0; k < code->count; ++k) {
    const kernel copy = (*image)->code->kernels[k];
    for (uint32_t at = 0; at < copy.count && !error; ++at) error = alter_step(&copy.steps[at]);
  }
  if (error) unload(*image);
  return error;
}

/* A target with the figures in $FIGURES. It is only ever compiled for. */

static aj_error* describe_odd_target(aj_instance* instance, const char* architecture, aj_target* target) {
  char* figures = getenv("FIGURES");
  target->vector_bytes = strtoul(figures, &figures, 0);
  target->max_workgroup = strtoul(figures, &figures, 0);
  target->subgroup = strtoul(figures, &figures, 0);
  target->l1_bytes = target->l2_bytes = target->workgroup_bytes = strtoull(figures, &figures, 0);
  target->vector_registers = (uint32_t)target->l1_bytes;
  target->optional_ops = AJ_OPTIONAL_OP_BIT(AJ_OP_SUBGROUP_SHUFFLE);
  target->types = 1U << AJ_F64;
  return describe_target(instance, architecture, target);
}

/* Matrix products of f32. */

static const char* accept_product(aj_instance* instance, const char* architecture, const aj_product* product) {
  return product->factor_type == AJ_FACTOR_F32 ? "plain loops" : NULL;
}

static float* element(aj_buffer buffer, aj_matrix matrix, int64_t batch, int64_t i, int64_t j) {
  const int64_t within = matrix.is_transposed ? j * matrix.leading + i : i * matrix.leading + j;
  return (float*)((char*)buffer.memory + buffer.offset) + batch * matrix.batch_stride + within;
}

static float as_tf32(float value) {
  uint32_t bits = 0;
  memcpy(&bits, &value, sizeof bits);
  bits &= ~UINT32_C(0) << 13;
  memcpy(&value, &bits, sizeof bits);
  return value;
}

static aj_error* multiply(aj_device* device, aj_queue* queue, const aj_product* product, aj_buffer a, aj_buffer b,
                          aj_buffer c) {
  const bool is_coarse = is("products_in_tf32");
  for (int64_t at = 0; at < product->batches * product->rows * product->columns; ++at) {
    const int64_t j = at % product->columns;
    const int64_t i = at / product->columns % product->rows;
    const int64_t n = at / product->columns / product->rows;
    float sum = 0;
    for (int64_t k = 0; k < product->terms; ++k) {
      const float right = *element(b, product->b, n, k, j);
      sum += *element(a, product->a, n, i, k) * (is_coarse ? as_tf32(right) : right);
    }
    *element(c, product->c, n, i, j) = sum;
  }
  return NULL;
}

/* Memory of its own, and queues that do their work at once. */

static aj_error* describe_discrete(aj_instance* instance, uint32_t ordinal, aj_device_info* info) {
  aj_error* error = describe_device(instance, ordinal, info);
  info->flags = 0;
  return error;
}

static aj_error* allocate(aj_device* device, uint64_t bytes, void** memory) {
  *memory = malloc(bytes);
  return *memory ? NULL : &out_of_memory;
}

static void deallocate(aj_device* device, void* memory) { free(memory); }

static aj_error* copy(aj_device* device, aj_queue* queue, uint32_t kind, aj_buffer to, aj_buffer from, uint64_t bytes) {
  memcpy((char*)to.memory + to.offset, (char*)from.memory + from.offset, bytes);
  return NULL;
}

static aj_error* zero(aj_device* device, aj_queue* queue, aj_buffer to, uint64_t bytes) {
  memset((char*)to.memory + (is("zero_ignores_offset") ? 0 : to.offset), 0, bytes);
  return NULL;
}

static aj_error* create_queue(aj_device* device, aj_queue** queue) { return *queue = (aj_queue*)device, NULL; }
static void destroy_queue(aj_queue* queue) {}
static aj_error* record_event(aj_queue* queue, aj_event** event) { return *event = (aj_event*)queue, NULL; }
static aj_error* queue_after(aj_queue* queue, aj_event* event) { return NULL; }
static aj_error* wait_event(aj_event* event) { return NULL; }
static aj_error* poll_event(aj_event* event, int* done) { return *done = 1, NULL; }
static void release_event(aj_event* event) {}
static aj_error* time_between(aj_event* first, aj_event* last, double* seconds) { return *seconds = 0, NULL; }

static void make_discrete(aj_plugin* table) {
  table->describe_device = describe_discrete;
  table->allocate = allocate;
  table->deallocate = deallocate;
  table->copy = copy;
  table->zero = zero;
  table->create_queue = create_queue;
  table->destroy_queue = destroy_queue;
  table->record_event = record_event;
  table->queue_after = queue_after;
  table->wait_event = wait_event;
  table->poll_event = poll_event;
  table->release_event = release_event;
  table->time_between = time_between;
}

__attribute__((visibility("default"))) const aj_plugin* arrayjit_plugin(uint32_t host_major, uint32_t host_minor) {
  static struct {
    aj_plugin table;
    char from_a_later_version[1024];
  } grown;
  aj_plugin* table = &grown.table;
  *table = *unaltered_plugin(host_major, host_minor);
  table->load = altered_load;
  if (is("discrete") || is("zero_ignores_offset")) make_discrete(table);
  if (is("discrete") || is("products_in_tf32") || is("half_of_products")) table->accept_product = accept_product;
  if (is("discrete") || is("products_in_tf32")) table->multiply = multiply;
  if (is("odd_target")) table->describe_target = describe_odd_target;
  if (is("shorter")) {
    table->size = offsetof(aj_plugin, allocate);
    memset((char*)table + table->size, 1, sizeof *table - table->size);
  }
  if (is("longer")) {
    table->size = sizeof grown;
    table->minor = AJ_ABI_MINOR + 1;
    memset(grown.from_a_later_version, 1, sizeof grown.from_a_later_version);
  }
  return table;
}

/* NOLINTEND(misc-unused-parameters) */
