#include "values.hpp"

#include <nanobind/stl/filesystem.h>

#include <filesystem>

#include "arrayjit/internal.hpp"

namespace arrayjit::python {
namespace {

[[noreturn]] void refuse(std::string_view name, const std::string& expected, nb::handle value) {
  throw Error(std::string(name) + " must be " + expected + ", not " + Py_TYPE(value.ptr())->tp_name);
}

int thread_count(nb::handle value) {
  if (!PyIndex_Check(value.ptr()) || PyBool_Check(value.ptr())) refuse("threads", "an int", value);
  int count = 0;
  if (nb::try_cast(value, count) && count >= 1 && count <= internal::max_threads) return count;
  throw Error("threads must be from 1 to " + std::to_string(internal::max_threads));
}

std::string config_path(nb::handle value) {
  std::filesystem::path path;
  if (!nb::try_cast(value, path)) refuse("config", "a path", value);
  return path;
}

}  // namespace

std::string_view text_of(nb::handle value, std::string_view name) {
  if (!PyUnicode_Check(value.ptr())) refuse(name, "a str", value);
  Py_ssize_t size = 0;
  const char* text = PyUnicode_AsUTF8AndSize(value.ptr(), &size);
  if (text != nullptr) return {text, static_cast<std::size_t>(size)};
  PyErr_Clear();
  throw Error(std::string(name) + " is not valid Unicode");
}

Options options_from(nb::handle backend, nb::handle threads, nb::handle config) {
  Options options;
  if (!backend.is_none()) options.backend = text_of(backend, "backend");
  if (!threads.is_none()) options.threads = thread_count(threads);
  if (!config.is_none()) options.config = config_path(config);
  return options;
}

}  // namespace arrayjit::python
