#include "program.hpp"

#include <span>
#include <stdexcept>

#include "opencl_c.hpp"
#include "sdk/kernel.hpp"
#include "sdk/printer.hpp"

namespace arrayjit::opencl {

std::string source_for(const Hardware& hardware, const aj_module& module) {
  return sdk::print(module, opencl_c(!hardware.divides_exactly() && hardware.has_f64()), 0);
}

Program::Program(const Hardware& hardware, const aj_module& module) : hardware_(hardware) {
  const Api& cl = hardware.cl;
  sdk::check_argument_bytes(module, hardware.get<std::size_t>(CL_DEVICE_MAX_PARAMETER_SIZE),
                            sizeof(cl_mem) + sizeof(aj_buffer::offset));
  const std::string source = source_for(hardware, module);
  const char* text = source.c_str();
  program_ = cl.CreateProgramWithSource.create(cl.ReleaseProgram, hardware.context(), 1, &text, nullptr);
  build();
}

Program::Program(const Hardware& hardware, std::string_view binary) : hardware_(hardware) {
  const Api& cl = hardware.cl;
  const std::size_t length = binary.size();
  const auto* bytes = reinterpret_cast<const unsigned char*>(binary.data());
  program_ = cl.CreateProgramWithBinary.create(cl.ReleaseProgram, hardware.context(), 1, &hardware.id, &length, &bytes,
                                               nullptr);
  build();
}

void Program::build() const {
  const Api& cl = hardware_.cl;
  // Without -w, some drivers count their warnings on the process's standard error.
  std::string flags = "-w";
  if (hardware_.divides_exactly()) flags += " -cl-fp32-correctly-rounded-divide-sqrt";
  if (hardware_.has_faulty_optimizer) flags += " -cl-opt-disable";
  const cl_int status = cl.BuildProgram.unchecked(get(), 1, &hardware_.id, flags.c_str(), nullptr, nullptr);
  if (status == CL_SUCCESS) return;
  throw std::runtime_error(describe_failure(cl.BuildProgram.name, status) + ":\n" +
                           cl.GetProgramBuildInfo.get_text(get(), hardware_.id, CL_PROGRAM_BUILD_LOG));
}

std::string Program::binary() const {
  const auto& get_info = hardware_.cl.GetProgramInfo;
  std::string binary(get_info.get<std::size_t>(get(), CL_PROGRAM_BINARY_SIZES), '\0');
  if (binary.empty()) throw std::runtime_error("the driver of " + hardware_.name + " gives no program binaries");
  char* place = binary.data();
  get_info(get(), CL_PROGRAM_BINARIES, sizeof place, &place, nullptr);
  return binary;
}

Kernels::Kernels(const Program& program, const Queue& fallback) : cl_(program.hardware().cl), fallback_(fallback) {
  const auto count = cl_.GetProgramInfo.get<std::size_t>(program.get(), CL_PROGRAM_NUM_KERNELS);
  for (std::size_t position = 0; position < count; ++position) {
    kernels_.push_back(cl_.CreateKernel.create(cl_.ReleaseKernel, program.get(), sdk::kernel_name(position).c_str()));
  }
}

Event Kernels::run(const Queue& queue, const aj_launch& launch) const {
  cl_kernel kernel = kernels_.at(launch.kernel).get();
  const std::scoped_lock lock(mutex_);
  cl_uint count = 0;
  const auto pass = [&](const auto& value) { cl_.SetKernelArg(kernel, count++, sizeof value, &value); };
  for (const auto& [memory, offset] : std::span(launch.buffers, launch.buffer_count)) {
    pass(memory);
    pass(offset);
  }
  for (const std::int64_t scalar : std::span(launch.scalars, launch.scalar_count)) pass(scalar);
  return queue.run(kernel, launch.groups, launch.workgroup);
}

}  // namespace arrayjit::opencl
