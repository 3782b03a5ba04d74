/* Copies of the C library's variables, for a libtcc.a that cannot reach the real ones from a shared library. */

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp,readability-identifier-naming): the linker's
 * --wrap fixes the names. */
extern void *__real_stdout, *__real_stderr, *__real_environ;
void *__wrap_stdout, *__wrap_stderr, *__wrap_environ;
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp,readability-identifier-naming) */

__attribute__((constructor)) static void copy_variables(void) {
  __wrap_stdout = __real_stdout;
  __wrap_stderr = __real_stderr;
  __wrap_environ = __real_environ;
}
