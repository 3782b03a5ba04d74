/* The C API, as a C program meets it. */

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "arrayjit/arrayjit.h"

#define CHECK(condition) check(condition, #condition, __LINE__)
#define SUCCEEDS(call) check_error(call, NULL, __LINE__)
#define REFUSED(call, cause) check_error(call, cause, __LINE__)

static void check(int holds, const char* what, int line) {
  if (holds) return;
  fprintf(stderr, "%s:%d: failed: %s\n", __FILE__, line, what);
  abort();
}

static void check_error(arrayjit_error* error, const char* cause, int line) {
  const char* message = arrayjit_error_message(error);
  check(cause == NULL ? error == NULL : strstr(message, cause) != NULL, error == NULL ? "no error" : message, line);
  arrayjit_error_free(error);
}

static arrayjit_function* jit(const char* source) {
  arrayjit_function* function = NULL;
  SUCCEEDS(arrayjit_jit(source, NULL, &function));
  return function;
}

static int has_floats(const void* data, const float* expected, int count) {
  for (int i = 0; i < count; ++i) {
    if (((const float*)data)[i] != expected[i]) return 0;
  }
  return 1;
}

static const char* const scale = "in x: f32[N]; in gain: f32 = 2; out y; y[i] = gain * x[i]";
static const int64_t three[] = {3};

static void results_come_by_name_and_in_order_and_outlive_the_function(void) {
  arrayjit_function* function = jit("in x: f32[R, C]; out y; out top; y[c, r] = x[r, c]; top = argmax[c](x[0, c])");
  float x[] = {1, 9, 3, 4, 5, 6};
  const arrayjit_array argument = {"x", x, ARRAYJIT_F32, 2, (int64_t[]){2, 3}, NULL};
  arrayjit_results* results = NULL;
  SUCCEEDS(arrayjit_call(function, &argument, 1, &results));
  arrayjit_function_free(function);

  const arrayjit_array* y = arrayjit_result(results, "y");
  CHECK(y->dtype == ARRAYJIT_F32 && y->rank == 2 && y->shape[0] == 3 && y->shape[1] == 2);
  CHECK(y->strides[0] == 2 && y->strides[1] == 1 && has_floats(y->data, (float[]){1, 4, 9, 5, 3, 6}, 6));
  CHECK(arrayjit_result_at(results, 0) == y);
  const arrayjit_array* top = arrayjit_result_at(results, 1);
  CHECK(strcmp(top->name, "top") == 0 && top->dtype == ARRAYJIT_I64 && top->rank == 0 && *(int64_t*)top->data == 1);
  CHECK(arrayjit_result_at(results, 2) == NULL && arrayjit_result(results, "x") == NULL);
  arrayjit_results_free(results);
}

static void arguments_are_strided_converted_filled_and_updated(void) {
  arrayjit_function* function =
      jit("in x: f32[N]; in gain: f32; size K = 1; index at < N; inout total: f32; out y\n"
          "y[i] = gain * x[i] + K; total += x[at]");
  int16_t x[] = {1, 2, 3};
  double gain = 0.5;
  int32_t k = 10;
  int64_t at = 0;
  float total = 100;
  float y[5] = {0};
  const arrayjit_array arguments[] = {{"x", x + 2, ARRAYJIT_I16, 1, three, (int64_t[]){-1}},
                                      {"gain", &gain, ARRAYJIT_F64, 0, NULL, NULL},
                                      {"K", &k, ARRAYJIT_I32, 0, NULL, NULL},
                                      {"at", &at, ARRAYJIT_I64, 0, NULL, NULL},
                                      {"total", &total, ARRAYJIT_F32, 0, NULL, NULL},
                                      {"y", y, ARRAYJIT_F32, 1, three, (int64_t[]){2}}};
  SUCCEEDS(arrayjit_call(function, arguments, 6, NULL));
  CHECK(has_floats(y, (float[]){11.5F, 0, 11, 0, 10.5F}, 5) && total == 103);

  arrayjit_results* results = NULL;
  k = 20;
  at = 2;
  SUCCEEDS(arrayjit_call(function, arguments, 6, &results));
  CHECK(y[0] == 21.5F && total == 104);
  CHECK(arrayjit_result(results, "y")->data == y && arrayjit_result(results, "y")->strides[0] == 2);
  CHECK(arrayjit_result(results, "total")->data == &total);
  arrayjit_results_free(results);
  arrayjit_function_free(function);
}

static void each_type_has_its_number(void) {
  const struct {
    const char* name;
    arrayjit_dtype dtype;
  } types[] = {{"bool", ARRAYJIT_BOOL},     {"i8", ARRAYJIT_I8},    {"i16", ARRAYJIT_I16},
               {"i32", ARRAYJIT_I32},       {"i64", ARRAYJIT_I64},  {"u8", ARRAYJIT_U8},
               {"u16", ARRAYJIT_U16},       {"u32", ARRAYJIT_U32},  {"u64", ARRAYJIT_U64},
               {"f8e5m2", ARRAYJIT_F8E5M2}, {"f16", ARRAYJIT_F16},  {"bf16", ARRAYJIT_BF16},
               {"f32", ARRAYJIT_F32},       {"f64", ARRAYJIT_F64},  {"f8e4m3", ARRAYJIT_F8E4M3},
               {"c64", ARRAYJIT_C64},       {"c128", ARRAYJIT_C128}};
  for (size_t i = 0; i < sizeof types / sizeof *types; ++i) {
    CHECK((size_t)types[i].dtype == i + 1);
    char source[80];
    snprintf(source, sizeof source, "in x: %s; out y: %s; y = x", types[i].name, types[i].name);
    arrayjit_function* function = jit(source);
    double zero[2] = {0};
    arrayjit_results* results = NULL;
    SUCCEEDS(arrayjit_call(function, &(arrayjit_array){"x", zero, types[i].dtype, 0, NULL, NULL}, 1, &results));
    CHECK(arrayjit_result(results, "y")->dtype == (int32_t)types[i].dtype);
    arrayjit_results_free(results);
    arrayjit_function_free(function);
  }
}

static void options_are_followed(void) {
  arrayjit_options options = {.size = sizeof options, .backend = "nonesuch,sync_tcc", .source_name = "mine.aj"};
  arrayjit_function* kept = NULL;
  SUCCEEDS(arrayjit_jit(scale, &options, &kept));
  CHECK(strcmp(arrayjit_function_backend(kept), "sync_tcc") == 0);
  arrayjit_function* function = kept;
  REFUSED(arrayjit_jit("out y\ny = )", &options, &function), "mine.aj:2:5: error");
  CHECK(function == NULL);
  arrayjit_function_free(kept);

  options.threads = -1;
  REFUSED(arrayjit_jit(scale, &options, &function), "threads must be from 1");
  options.threads = INT64_C(1) << 32;
  REFUSED(arrayjit_jit(scale, &options, &function), "4294967296 threads");
  options.threads = 0;
  options.config = "absent.yaml";
  REFUSED(arrayjit_jit(scale, &options, &function), "absent.yaml");
  options.size = 0;
  REFUSED(arrayjit_jit(scale, &options, &function), "sizeof(arrayjit_options)");
  REFUSED(arrayjit_jit(NULL, NULL, &function), "the source is NULL");
  REFUSED(arrayjit_jit(scale, NULL, NULL), "is NULL");
}

static void compiling_needs_only_sizes(void) {
  arrayjit_function* function = jit(scale);
  SUCCEEDS(arrayjit_compile(function, &(arrayjit_array){"N", &(int64_t){3}, ARRAYJIT_I64, 0, NULL, NULL}, 1));
  REFUSED(arrayjit_compile(function, NULL, 0), "N");
  arrayjit_function_free(function);
}

static void a_fault_names_its_cause_and_leaves_the_function_usable(void) {
  arrayjit_function* function = jit("in x: i32[N]; out y; y[i] = x[x[i]]");
  int32_t x[] = {2, 0, 1};
  const arrayjit_array sound = {"x", x, ARRAYJIT_I32, 1, three, NULL};
  const struct {
    arrayjit_array argument;
    const char* cause;
  } faults[] = {{{NULL, x, ARRAYJIT_I32, 1, three, NULL}, "the name of argument 0 is NULL"},
                {{"z", x, ARRAYJIT_I32, 1, three, NULL}, "'z'"},
                {{"x", NULL, ARRAYJIT_I32, 1, three, NULL}, "'x': the data of an array of i32[3] is a null pointer"},
                {{"x", x, 0, 1, three, NULL}, "'x': 0 is no arrayjit_dtype"},
                {{"x", x, ARRAYJIT_C128 + 1, 1, three, NULL}, "'x': 18 is no arrayjit_dtype"},
                {{"x", x, ARRAYJIT_I32, -1, three, NULL}, "'x': its rank is -1"},
                {{"x", x, ARRAYJIT_I32, 1000000, three, NULL}, "'x': its rank is 1000000"},
                {{"x", x, ARRAYJIT_I32, 1, NULL, NULL}, "'x': its shape is NULL"},
                {{"x", x, ARRAYJIT_I32, 1, (int64_t[]){-3}, NULL}, "negative extent"},
                {{"x", (int32_t[]){0, 77, 1}, ARRAYJIT_I32, 1, three, NULL}, "77"}};
  for (size_t i = 0; i < sizeof faults / sizeof *faults; ++i) {
    arrayjit_results* kept = NULL;
    SUCCEEDS(arrayjit_call(function, &sound, 1, &kept));
    arrayjit_results* results = kept;
    REFUSED(arrayjit_call(function, &faults[i].argument, 1, &results), faults[i].cause);
    CHECK(results == NULL && arrayjit_result(results, "y") == NULL);
    CHECK(memcmp(arrayjit_result(kept, "y")->data, (int32_t[]){1, 2, 0}, sizeof x) == 0);
    arrayjit_results_free(kept);
  }
  const arrayjit_array twice[] = {sound, sound};
  REFUSED(arrayjit_call(function, twice, 2, NULL), "'x' is given more than once");
  REFUSED(arrayjit_call(function, NULL, 0, NULL), "'x'");
  REFUSED(arrayjit_call(function, NULL, 1, NULL), "the list of arguments is NULL");
  REFUSED(arrayjit_call(NULL, &sound, 1, NULL), "the function is NULL");
  arrayjit_function_free(function);
}

static void* call_often(void* function) {
  for (int64_t round = 0; round < 100; ++round) {
    float x[] = {(float)round, 1, 2};
    float y[3] = {0};
    const int64_t extent = 1 + round % 3;
    const arrayjit_array arguments[] = {{"x", x, ARRAYJIT_F32, 1, &extent, NULL},
                                        {"y", y, ARRAYJIT_F32, 1, &extent, NULL}};
    SUCCEEDS(arrayjit_call(function, arguments, 2, NULL));
    CHECK(has_floats(y, (float[]){2 * x[0], 2, 4}, (int)extent));
  }
  return NULL;
}

static void threads_share_a_function(void) {
  arrayjit_function* function = jit(scale);
  pthread_t threads[4];
  for (int i = 0; i < 4; ++i) CHECK(pthread_create(&threads[i], NULL, call_often, function) == 0);
  for (int i = 0; i < 4; ++i) CHECK(pthread_join(threads[i], NULL) == 0);
  arrayjit_function_free(function);
}

int main(void) {
  results_come_by_name_and_in_order_and_outlive_the_function();
  arguments_are_strided_converted_filled_and_updated();
  each_type_has_its_number();
  options_are_followed();
  compiling_needs_only_sizes();
  a_fault_names_its_cause_and_leaves_the_function_usable();
  threads_share_a_function();
  return 0;
}
