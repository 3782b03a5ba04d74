/* Calling programs from C99, and from any language that can call C. Link with -larrayjit.
 *
 * Errors    A call that can fail returns an `arrayjit_error*`, which is NULL on success. After a failure, the handle
 *           that the call would have given is NULL.
 * Memory    Nothing that is passed to a call is used after it returns. Each handle has a function that frees it, and
 *           takes NULL too. Strings are UTF-8, and end in a zero byte.
 * Threads   Any number of threads may use one handle, until one frees it.
 * Versions  Later releases only add functions, types of elements, and fields at the end of `arrayjit_options`.
 */
#ifndef ARRAYJIT_ARRAYJIT_H
#define ARRAYJIT_ARRAYJIT_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

/* A fault in a program, its data, the config or a backend. */
typedef struct arrayjit_error arrayjit_error;

/* Names the place and the cause. It lasts as long as the error. */
const char* arrayjit_error_message(const arrayjit_error* error);
void arrayjit_error_free(arrayjit_error* error);

/* A BOOL is one byte. A complex number is its real part and then its imaginary part. */
typedef enum arrayjit_dtype {
  ARRAYJIT_BOOL = 1,
  ARRAYJIT_I8 = 2,
  ARRAYJIT_I16 = 3,
  ARRAYJIT_I32 = 4,
  ARRAYJIT_I64 = 5,
  ARRAYJIT_U8 = 6,
  ARRAYJIT_U16 = 7,
  ARRAYJIT_U32 = 8,
  ARRAYJIT_U64 = 9,
  ARRAYJIT_F8E5M2 = 10,
  ARRAYJIT_F16 = 11,
  ARRAYJIT_BF16 = 12,
  ARRAYJIT_F32 = 13,
  ARRAYJIT_F64 = 14,
  ARRAYJIT_F8E4M3 = 15,
  ARRAYJIT_C64 = 16,
  ARRAYJIT_C128 = 17
} arrayjit_dtype;

/* An argument or a result, in host memory. A scalar, a size or a run-time index is an array with no axes. */
typedef struct arrayjit_array {
  const char* name;       /* as in the program */
  void* data;             /* the element whose subscripts are all zero; only an `out` or `inout` is written to */
  int32_t dtype;          /* an arrayjit_dtype */
  int32_t rank;           /* the number of axes */
  const int64_t* shape;   /* the extent of each axis */
  const int64_t* strides; /* in elements, of any sign; in an argument, NULL means row-major */
} arrayjit_array;

/* Choices that override the config and the environment. One that is NULL or zero overrides nothing. */
typedef struct arrayjit_options {
  size_t size;             /* sizeof(arrayjit_options) */
  const char* backend;     /* [SCHEDULER_]PLUGIN[:DEVICE], or several with commas between, to try in turn */
  const char* config;      /* the path of a file to read over the installed config */
  const char* source_name; /* what errors call the program */
  int64_t threads;         /* the most that one kernel uses */
} arrayjit_options;

/* A program on a backend. It compiles for each new set of shapes, and keeps the code. */
typedef struct arrayjit_function arrayjit_function;

/* Parses a program and starts a backend for it. `options` may be NULL. */
arrayjit_error* arrayjit_jit(const char* source, const arrayjit_options* options, arrayjit_function** function);
void arrayjit_function_free(arrayjit_function* function);

/* The backend in use, with its scheduler: "native_x86". It lasts as long as the function. */
const char* arrayjit_function_backend(const arrayjit_function* function);

/* Compiles now what the first call with such arguments would. An input may be left out where its declaration and the
 * sizes give its shape. */
arrayjit_error* arrayjit_compile(const arrayjit_function* function, const arrayjit_array* arguments, size_t count);

/* Every `out` and `inout` of one call. They may outlive the function. */
typedef struct arrayjit_results arrayjit_results;

/* Runs every routine in the order of the file, and waits. An `inout` is updated in place, and an array that is given
 * for an `out` is filled. `results` may be NULL, if those are all that you need. */
arrayjit_error* arrayjit_call(const arrayjit_function* function, const arrayjit_array* arguments, size_t count,
                              arrayjit_results** results);
void arrayjit_results_free(arrayjit_results* results);

/* A result, by its name or its position in the order declared; NULL if there is none. It lasts as long as `results`.
 * If it was an argument, it has that memory and those strides. Any other is row-major. */
const arrayjit_array* arrayjit_result(const arrayjit_results* results, const char* name);
const arrayjit_array* arrayjit_result_at(const arrayjit_results* results, size_t position);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif
#endif
