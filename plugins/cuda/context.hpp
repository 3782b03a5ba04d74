#pragma once

#include <cstddef>
#include <map>

#include "driver.hpp"
#include "sdk/boundary.hpp"

namespace arrayjit::cuda {

/// What the config says of each device's context.
struct ContextOptions {
  /// Throws for a value that it cannot read.
  explicit ContextOptions(const sdk::Options& options);

  bool is_own;  ///< Else it is the primary one, which the application's CUDA runtime uses too.
  unsigned flags;
  std::map<CUlimit, std::size_t> limits;
};

/// Unlike `cuCtxCreate`, leaves this thread's current context as it was.
CUcontext create_context(const Driver& driver, CUdevice device, unsigned flags);

/// Makes a context current on this thread while it lives.
class Current {
public:
  Current(const Driver& driver, CUcontext context) : driver_(driver) { driver.cuCtxPushCurrent(context); }
  Current(const Current&) = delete;
  Current& operator=(const Current&) = delete;
  ~Current();

  const Driver* operator->() const { return &driver_; }

private:
  const Driver& driver_;
};

/// A context of the plugin's own, or its share of the primary one.
class Context {
public:
  /// Does not set the limits.
  Context(const Driver& driver, CUdevice device, const ContextOptions& options);
  Context(const Context&) = delete;
  Context& operator=(const Context&) = delete;
  ~Context();

  CUcontext get() const { return context_; }
  bool is_own() const { return is_own_; }

private:
  const Driver& driver_;
  CUdevice device_;
  bool is_own_;
  CUcontext context_;
};

}  // namespace arrayjit::cuda
