// Stands in front of the real loader, and fails each kernel as AMD's driver does when it cannot run one: the
// call succeeds, the command's own event has the error, and later commands and markers complete as if all were well.

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>

namespace {

cl_int fail_later(cl_command_queue queue, cl_event* event) {
  cl_context context = nullptr;
  // NOLINTNEXTLINE(bugprone-sizeof-expression): a handle
  clGetCommandQueueInfo(queue, CL_QUEUE_CONTEXT, sizeof context, &context, nullptr);
  *event = clCreateUserEvent(context, nullptr);
  return clSetUserEventStatus(*event, CL_OUT_OF_RESOURCES);
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming): the names are OpenCL's.

cl_int clEnqueueNDRangeKernel(cl_command_queue command_queue, cl_kernel, cl_uint, const size_t*, const size_t*,
                              const size_t*, cl_uint, const cl_event*, cl_event* event) {
  return fail_later(command_queue, event);
}

// NOLINTEND(readability-identifier-naming)
