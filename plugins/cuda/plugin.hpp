#pragma once

#include "compiler.hpp"
#include "context.hpp"
#include "cublas.hpp"
#include "sdk/driver/plugin.hpp"

namespace arrayjit::cuda {

class CudaPlugin : public sdk::DriverPlugin {
public:
  static constexpr std::array option_names = {"blas",
                                              "directory",
                                              "flags",
                                              "context",
                                              "context_flags",
                                              "stack_size",
                                              "printf_fifo_size",
                                              "malloc_heap_size",
                                              "device_runtime_sync_depth",
                                              "device_runtime_pending_launches",
                                              "l2_fetch_granularity",
                                              "persisting_l2_size"};

  CudaPlugin(const aj_host& host, const sdk::Options& options)
      : DriverPlugin(host), context_(options), compiler_(options.at("directory"), options.at("flags")) {
    choose_blas(options.at("blas"), std::bind_front(open_cublas, options.at("directory")));
  }

  const Driver& driver() { return driver_.get(&hook); }
  /// The driver, after `cuInit`.
  const Driver& started();

  const Compiler& compiler() const override { return compiler_; }
  int count_gpus() override;
  sdk::GpuDescription describe_gpu(int ordinal) override;
  std::unique_ptr<sdk::Gpu> open_gpu(int ordinal) override;
  const void* extension(std::string_view name) const override;

private:
  ContextOptions context_;
  Compiler compiler_;
  sdk::OnFirstUse<Driver> driver_;
};

}  // namespace arrayjit::cuda
