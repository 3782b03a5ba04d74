#pragma once

#include <mutex>
#include <string>
#include <string_view>
#include <vector>

#include "queue.hpp"

namespace arrayjit::opencl {

std::string source_for(const Hardware& hardware, const aj_module& module);

/// A module, built for one device. A failure to build carries the compiler's log.
class Program : public aj_code {
public:
  Program(const Hardware& hardware, const aj_module& module);
  /// Takes what `binary` gave on a device of the same architecture.
  Program(const Hardware& hardware, std::string_view binary);

  std::string binary() const;
  /// The architecture, a zero byte, and the driver's binary.
  std::string bytes() const override { return hardware_.architecture + '\0' + binary(); }
  const Hardware& hardware() const { return hardware_; }
  cl_program get() const { return program_.get(); }

private:
  void build() const;

  const Hardware& hardware_;
  Owned<cl_program> program_{nullptr, nullptr};
};

/// The kernels of a program, which they keep alive. Any thread may launch them.
class Kernels : public aj_image {
public:
  /// `fallback` takes the launches that are given no queue.
  Kernels(const Program& program, const Queue& fallback);

  void launch(aj_queue* queue, const aj_launch& launch) override {
    fallback_.enqueue(queue, [&](const Queue& on) { return run(on, launch); });
  }

private:
  Event run(const Queue& queue, const aj_launch& launch) const;

  const Api& cl_;
  const Queue& fallback_;
  std::vector<Owned<cl_kernel>> kernels_;
  mutable std::mutex mutex_;  ///< A kernel holds its arguments, from when they are set until it is in a queue.
};

}  // namespace arrayjit::opencl
