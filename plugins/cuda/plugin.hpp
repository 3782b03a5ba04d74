#pragma once

#include "arrayjit/cuda.h"
#include "compiler.hpp"
#include "context.hpp"

namespace arrayjit::cuda {

class Vendor : public sdk::GpuVendor {
public:
  explicit Vendor(const sdk::Options& options)
      : context_(options), compiler_(options.at("directory"), options.at("flags")) {}

  const Driver& driver() { return driver_.get(&hook); }
  /// The driver, after `cuInit`.
  const Driver& started();

  const Compiler& compiler() const override { return compiler_; }
  int count_devices() override;
  sdk::GpuDescription describe(int ordinal) override;
  std::unique_ptr<sdk::GpuDevice> open(int ordinal) override;

private:
  ContextOptions context_;
  Compiler compiler_;
  sdk::OnFirstUse<Driver> driver_;
};

extern const aj_cuda extension_table;

}  // namespace arrayjit::cuda
