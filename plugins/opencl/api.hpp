#pragma once

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>

#include <memory>
#include <string>
#include <type_traits>

#include "sdk/vendor_library.hpp"

namespace arrayjit::opencl {

/// As in "clCreateBuffer failed with CL_INVALID_BUFFER_SIZE (-61)".
std::string describe_failure(const std::string& call, cl_int status);

/// Throws unless the status is success.
void check(const char* call, cl_int status);

/// One reference to an OpenCL object.
template <typename Handle>
using Owned = std::unique_ptr<std::remove_pointer_t<Handle>, cl_int (*)(Handle)>;

/// A function of OpenCL, called so that a failure is an exception that names it.
template <typename Function>
struct Call {
  Function* unchecked;
  const char* name;

  template <typename... Arguments>
  void operator()(Arguments... arguments) const {
    check(name, unchecked(arguments...));
  }

  /// For those that return an object, and give their status through one more argument.
  template <typename Handle, typename... Arguments>
  Owned<Handle> create(const Call<cl_int(Handle)>& release, Arguments... arguments) const {
    cl_int status = CL_SUCCESS;
    Owned<Handle> made(unchecked(arguments..., &status), release.unchecked);
    check(name, status);
    return made;
  }

  /// For the `clGet...Info` functions, without their last three arguments.
  template <typename Value, typename... Arguments>
  Value get(Arguments... arguments) const {
    Value value{};
    (*this)(arguments..., sizeof(Value), &value, nullptr);  // NOLINT(bugprone-sizeof-expression): handles too
    return value;
  }

  /// Likewise, for a value whose size varies.
  template <typename Sequence, typename... Arguments>
  Sequence get_all(Arguments... arguments) const {
    std::size_t bytes = 0;
    (*this)(arguments..., 0, nullptr, &bytes);
    Sequence values(bytes / sizeof(typename Sequence::value_type), {});
    if (bytes != 0) (*this)(arguments..., bytes, values.data(), nullptr);
    return values;
  }

  /// Likewise for text, which some drivers pad.
  template <typename... Arguments>
  std::string get_text(Arguments... arguments) const {
    auto text = get_all<std::string>(arguments...);
    const std::string padding(" \n\0", 3);
    text.erase(text.find_last_not_of(padding) + 1);
    return text.erase(0, text.find_first_not_of(padding));
  }
};

/// The functions that the plugin calls, without their prefix.
struct Api {
  /// Throws if the library is missing, or older than OpenCL 1.2.
  explicit Api(const std::string& path) : library("the OpenCL loader", {path}) {}

  sdk::VendorLibrary library;

// NOLINTBEGIN(bugprone-macro-parentheses, readability-identifier-naming)
#define FUNCTION(name) \
  Call<decltype(cl##name)> name { library.find<decltype(cl##name)>("cl" #name), "cl" #name }
  FUNCTION(BuildProgram);
  FUNCTION(CreateBuffer);
  FUNCTION(CreateCommandQueue);
  FUNCTION(CreateContext);
  FUNCTION(CreateKernel);
  FUNCTION(CreateProgramWithBinary);
  FUNCTION(CreateProgramWithSource);
  FUNCTION(EnqueueBarrierWithWaitList);
  FUNCTION(EnqueueCopyBuffer);
  FUNCTION(EnqueueFillBuffer);
  FUNCTION(EnqueueMarkerWithWaitList);
  FUNCTION(EnqueueMigrateMemObjects);
  FUNCTION(EnqueueNDRangeKernel);
  FUNCTION(EnqueueReadBuffer);
  FUNCTION(EnqueueWriteBuffer);
  FUNCTION(Finish);
  FUNCTION(Flush);
  FUNCTION(GetDeviceIDs);
  FUNCTION(GetDeviceInfo);
  FUNCTION(GetEventInfo);
  FUNCTION(GetEventProfilingInfo);
  FUNCTION(GetPlatformIDs);
  FUNCTION(GetPlatformInfo);
  FUNCTION(GetProgramBuildInfo);
  FUNCTION(GetProgramInfo);
  FUNCTION(ReleaseCommandQueue);
  FUNCTION(ReleaseContext);
  FUNCTION(ReleaseEvent);
  FUNCTION(ReleaseKernel);
  FUNCTION(ReleaseMemObject);
  FUNCTION(ReleaseProgram);
  FUNCTION(SetKernelArg);
  FUNCTION(WaitForEvents);
#undef FUNCTION
  // NOLINTEND(bugprone-macro-parentheses, readability-identifier-naming)
};

}  // namespace arrayjit::opencl
