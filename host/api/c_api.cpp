// arrayjit.h, in terms of the C++ API.

#include <fmt/core.h>

#include <algorithm>
#include <memory>
#include <new>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "arrayjit/arrayjit.h"
#include "arrayjit/error.hpp"
#include "arrayjit/jit.hpp"
#include "language/limits.hpp"

struct arrayjit_error {
  std::string message;
};

struct arrayjit_function {
  arrayjit::Function function;
};

struct arrayjit_results {
  arrayjit::Results owned;
  std::vector<arrayjit_array> in_order;  ///< These point into `owned`.
};

namespace arrayjit::c_api {
namespace {

/// C counts types from 1, so that an array whose type was left unset is refused.
constexpr int first_dtype = ARRAYJIT_BOOL;
static_assert(first_dtype + static_cast<int>(DType::c128) == ARRAYJIT_C128);

/// Made in advance, since there may be no memory to make it with. It is never freed.
arrayjit_error* const out_of_memory = new arrayjit_error{"out of memory"};

/// No exception may reach C.
template <typename Work>
arrayjit_error* error_of(const Work& work) try {
  try {
    work();
    return nullptr;
  } catch (const std::bad_alloc&) {
    throw;
  } catch (const std::exception& failure) {
    return new arrayjit_error{failure.what()};
  }
} catch (const std::bad_alloc&) {
  return out_of_memory;
}

template <typename T>
T* required(T* pointer, std::string_view what) {
  if (pointer == nullptr) throw Error(fmt::format("{} is NULL", what));
  return pointer;
}

Options options_from(const arrayjit_options* given) {
  Options options;
  if (given == nullptr) return options;
  if (given->size < sizeof *given) {
    throw Error(fmt::format("the options' size must be sizeof(arrayjit_options), not {}", given->size));
  }
  if (!std::in_range<int>(given->threads)) throw Error(fmt::format("there cannot be {} threads", given->threads));
  options.threads = static_cast<int>(given->threads);
  if (given->backend != nullptr) options.backend = given->backend;
  if (given->config != nullptr) options.config = given->config;
  if (given->source_name != nullptr) options.source_name = given->source_name;
  return options;
}

Array array_from(const arrayjit_array& given) try {
  if (given.dtype < first_dtype || given.dtype > ARRAYJIT_C128) {
    throw Error(fmt::format("{} is no arrayjit_dtype", given.dtype));
  }
  if (given.rank < 0 || given.rank > static_cast<int>(language::max_rank))
    throw Error(fmt::format("its rank is {}", given.rank));
  if (given.rank > 0) required(given.shape, "its shape");
  return {static_cast<DType>(given.dtype - first_dtype), Shape(given.shape, given.shape + given.rank),
          given.strides == nullptr ? Strides() : Strides(given.strides, given.strides + given.rank), given.data};
} catch (const Error& error) {
  throw Error(fmt::format("'{}': {}", given.name, error.what()));
}

Arguments arguments_from(const arrayjit_array* given, std::size_t count) {
  if (count > 0) required(given, "the list of arguments");
  Arguments arguments;
  for (const arrayjit_array& argument : std::span(given, count)) {
    if (argument.name == nullptr) throw Error(fmt::format("the name of argument {} is NULL", arguments.size()));
    if (!arguments.emplace(argument.name, array_from(argument)).second) {
      throw Error(fmt::format("'{}' is given more than once", argument.name));
    }
  }
  return arguments;
}

std::unique_ptr<arrayjit_results> results_from(Results owned, const std::vector<Parameter>& declared) {
  auto results = std::make_unique<arrayjit_results>();
  results->owned = std::move(owned);
  for (const Parameter& parameter : declared) {
    const auto found = results->owned.find(parameter.name);
    if (found == results->owned.end()) continue;
    const auto& [name, array] = *found;
    results->in_order.push_back({.name = name.c_str(),
                                 .data = array.writable_data(),
                                 .dtype = first_dtype + static_cast<int>(array.dtype()),
                                 .rank = static_cast<std::int32_t>(array.shape().size()),
                                 .shape = array.shape().data(),
                                 .strides = array.strides().data()});
  }
  return results;
}

}  // namespace
}  // namespace arrayjit::c_api

const char* arrayjit_error_message(const arrayjit_error* error) {
  return error == nullptr ? "" : error->message.c_str();
}

void arrayjit_error_free(arrayjit_error* error) {
  if (error != arrayjit::c_api::out_of_memory) delete error;
}

arrayjit_error* arrayjit_jit(const char* source, const arrayjit_options* options, arrayjit_function** function) {
  using namespace arrayjit::c_api;
  return error_of([&] {
    *required(function, "the place for the function") = nullptr;
    *function = new arrayjit_function{arrayjit::jit(required(source, "the source"), options_from(options))};
  });
}

void arrayjit_function_free(arrayjit_function* function) { delete function; }

const char* arrayjit_function_backend(const arrayjit_function* function) {
  return function == nullptr ? "" : function->function.backend().c_str();
}

arrayjit_error* arrayjit_compile(const arrayjit_function* function, const arrayjit_array* arguments, size_t count) {
  using namespace arrayjit::c_api;
  return error_of([&] { required(function, "the function")->function.compile(arguments_from(arguments, count)); });
}

arrayjit_error* arrayjit_call(const arrayjit_function* function, const arrayjit_array* arguments, size_t count,
                              arrayjit_results** results) {
  using namespace arrayjit::c_api;
  if (results != nullptr) *results = nullptr;
  return error_of([&] {
    const arrayjit::Function& called = required(function, "the function")->function;
    arrayjit::Results arrays = called(arguments_from(arguments, count));
    if (results != nullptr) *results = results_from(std::move(arrays), called.parameters()).release();
  });
}

void arrayjit_results_free(arrayjit_results* results) { delete results; }

const arrayjit_array* arrayjit_result(const arrayjit_results* results, const char* name) {
  if (results == nullptr || name == nullptr) return nullptr;
  const auto found = std::ranges::find(results->in_order, std::string_view(name), &arrayjit_array::name);
  return found == results->in_order.end() ? nullptr : &*found;
}

const arrayjit_array* arrayjit_result_at(const arrayjit_results* results, size_t position) {
  return results != nullptr && position < results->in_order.size() ? &results->in_order[position] : nullptr;
}
