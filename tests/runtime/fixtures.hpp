#pragma once

#include <array>
#include <string>
#include <vector>

#include "arrayjit/arrayjit.hpp"
#include "arrays.hpp"

namespace arrayjit::runtime {

/// Host memory and device memory, each with and without a native queue.
inline constexpr std::array every_kind_of_backend = {"sync_tcc", "native_tcc", "native_queued", "sync_discrete",
                                                     "native_discrete"};

/// Adds the plugins `queued` and `discrete`, from deferring_plugin.cpp.
inline Options on(const std::string& backend) { return {.backend = backend, .config = TEST_CONFIG}; }

template <typename T>
Array view_of(std::vector<T>& values) {
  return view(values.data(), {std::ssize(values)});
}

using Floats = std::vector<float>;

}  // namespace arrayjit::runtime
