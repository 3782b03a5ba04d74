#include "api.hpp"

#include <stdexcept>

namespace arrayjit::opencl {
namespace {

/// OpenCL has no function for this.
const char* status_name(cl_int status) {
#define STATUS(name) \
  case name: return #name
  switch (status) {
    STATUS(CL_DEVICE_NOT_FOUND);
    STATUS(CL_DEVICE_NOT_AVAILABLE);
    STATUS(CL_COMPILER_NOT_AVAILABLE);
    STATUS(CL_MEM_OBJECT_ALLOCATION_FAILURE);
    STATUS(CL_OUT_OF_RESOURCES);
    STATUS(CL_OUT_OF_HOST_MEMORY);
    STATUS(CL_PROFILING_INFO_NOT_AVAILABLE);
    STATUS(CL_MEM_COPY_OVERLAP);
    STATUS(CL_BUILD_PROGRAM_FAILURE);
    STATUS(CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST);
    STATUS(CL_INVALID_VALUE);
    STATUS(CL_INVALID_PLATFORM);
    STATUS(CL_INVALID_DEVICE);
    STATUS(CL_INVALID_CONTEXT);
    STATUS(CL_INVALID_QUEUE_PROPERTIES);
    STATUS(CL_INVALID_COMMAND_QUEUE);
    STATUS(CL_INVALID_MEM_OBJECT);
    STATUS(CL_INVALID_BINARY);
    STATUS(CL_INVALID_BUILD_OPTIONS);
    STATUS(CL_INVALID_PROGRAM);
    STATUS(CL_INVALID_PROGRAM_EXECUTABLE);
    STATUS(CL_INVALID_KERNEL_NAME);
    STATUS(CL_INVALID_KERNEL);
    STATUS(CL_INVALID_ARG_INDEX);
    STATUS(CL_INVALID_ARG_VALUE);
    STATUS(CL_INVALID_ARG_SIZE);
    STATUS(CL_INVALID_KERNEL_ARGS);
    STATUS(CL_INVALID_WORK_GROUP_SIZE);
    STATUS(CL_INVALID_WORK_ITEM_SIZE);
    STATUS(CL_INVALID_EVENT_WAIT_LIST);
    STATUS(CL_INVALID_EVENT);
    STATUS(CL_INVALID_OPERATION);
    STATUS(CL_INVALID_BUFFER_SIZE);
    STATUS(CL_INVALID_GLOBAL_WORK_SIZE);
    default: return "an unknown status";
  }
#undef STATUS
}

}  // namespace

std::string describe_failure(const std::string& call, cl_int status) {
  const char* meaning = status == CL_MEM_OBJECT_ALLOCATION_FAILURE ? ": out of memory" : "";
  return call + " failed with " + status_name(status) + " (" + std::to_string(status) + ")" + meaning;
}

void check(const char* call, cl_int status) {
  if (status != CL_SUCCESS) throw std::runtime_error(describe_failure(call, status));
}

}  // namespace arrayjit::opencl
