#pragma once

#include <nanobind/nanobind.h>

#include <string>
#include <string_view>

#include "arrayjit/error.hpp"
#include "arrayjit/internal.hpp"
#include "arrayjit/options.hpp"
#include "gil.hpp"

/// Arguments other than arrays. They are checked here because nanobind's `TypeError` would not name the wrong one.
namespace arrayjit::python {

namespace nb = nanobind;

/// Lasts as long as `value`.
std::string_view text_of(nb::handle value, std::string_view name);

/// Each may be None.
Options options_from(nb::handle backend, nb::handle threads, nb::handle config);

/// Does `work`, and turns another library's complaint into ours.
template <typename Work>
auto asking_python(Work work) {
  try {
    return stopping_at_exit(work);
  } catch (const nb::python_error& error) {
    if (!error.matches(PyExc_Exception)) throw;
    const std::string cause = nb::str(error.value()).c_str();
    if (error.matches(PyExc_MemoryError)) throw Error(cause.empty() ? "out of memory" : "out of memory: " + cause);
    if (error.matches(PyExc_TypeError)) throw internal::TypeError(cause);
    if (error.matches(PyExc_ValueError)) throw internal::ValueError(cause);
    throw Error(cause);
  }
}

/// Does `work`. If it fails, and only then, asks `name` what to put before the message.
template <typename Name, typename Work>
auto naming(Name name, Work work) {
  const auto named = [&](const Error& error) { return std::string(name()) + ": " + error.what(); };
  try {
    return work();
  } catch (const internal::TypeError& error) {
    throw internal::TypeError(named(error));
  } catch (const internal::ValueError& error) {
    throw internal::ValueError(named(error));
  } catch (const Error& error) {
    throw Error(named(error));
  }
}

}  // namespace arrayjit::python
