#pragma once

#include <dlfcn.h>

#include <array>
#include <string>
#include <vector>

#include "api/deferring_plugin.hpp"
#include "arrayjit/arrayjit.hpp"
#include "arrays.hpp"

namespace arrayjit {

/// Host memory and device memory, each with and without a native queue or a worker.
inline constexpr std::array every_kind_of_backend = {"sync_tcc",       "native_tcc",     "multicore_tcc",
                                                     "native_queued",  "sync_discrete",  "native_discrete",
                                                     "pipes_discrete", "native_blocking"};

/// Adds the plugins `queued`, `discrete` and `blocking`, from deferring_plugin.cpp.
inline Options on(const std::string& backend) { return {.backend = backend, .config = TEST_PLUGINS "/config.yaml"}; }

inline Controls& controls_of(const std::string& plugin) {
  void* const library = dlopen((TEST_PLUGINS "/libtest_plugin_" + plugin + ".so").c_str(), RTLD_NOW);
  REQUIRE(library != nullptr);
  return *static_cast<Controls*>(dlsym(library, "deferring_controls"));
}

/// Keeps a plugin's queues from working, until it is released or leaves scope.
class Hold {
public:
  explicit Hold(Controls& controls) : is_held_(controls.is_held) { is_held_ = true; }
  Hold(const Hold&) = delete;
  Hold& operator=(const Hold&) = delete;
  ~Hold() { release(); }

  void release() const {
    is_held_ = false;
    is_held_.notify_all();
  }

private:
  std::atomic<bool>& is_held_;
};

template <typename T>
Array view_of(std::vector<T>& values) {
  return view(values.data(), {std::ssize(values)});
}

using Floats = std::vector<float>;

}  // namespace arrayjit
