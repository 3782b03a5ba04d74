#pragma once

#include <atomic>
#include <mutex>
#include <string>
#include <utility>

#include "arrayjit/driver_hook.h"
#include "sdk/vendor_library.hpp"

/// Declares a member of a class derived from `sdk::VendorCalls`, named and typed as the vendor's function. It
/// binds the symbol that the vendor's header expands the name to.
#define ARRAYJIT_VENDOR_CALL(name) \
  sdk::VendorCall<decltype(::name)> name { *this, #name, ARRAYJIT_SYMBOL(name) }  // NOLINT(bugprone-macro-parentheses)

namespace arrayjit::sdk {

/// The application's hook, if it has set one.
class Hook {
public:
  void set(aj_driver_hook function, void* closure);
  void operator()(const char* call, int status) const;

private:
  mutable std::mutex mutex_;
  std::atomic<aj_driver_hook> function_ = nullptr;
  void* closure_ = nullptr;
};

/// The base of a table of the functions in one vendor's library.
class VendorCalls {
public:
  /// The hook, which may be null, must outlast the table.
  explicit VendorCalls(VendorLibrary library, const Hook* hook = nullptr) : library_(std::move(library)), hook_(hook) {}
  VendorCalls(const VendorCalls&) = delete;
  VendorCalls& operator=(const VendorCalls&) = delete;
  virtual ~VendorCalls() = default;

  const VendorLibrary& library() const { return library_; }

private:
  template <typename Function>
  friend class VendorCall;

  /// The vendor's name for a failed status, and what it means. Either may be empty.
  virtual std::pair<std::string, std::string> explain(int status) const = 0;
  virtual bool means_no_device(int /*status*/) const { return false; }
  /// Follows each call that fails, even as expected, for a library that keeps a record of failures.
  virtual void forget(int /*status*/) const {}
  [[noreturn]] void fail(const char* call, int status, const std::string& log) const;

  VendorLibrary library_;
  const Hook* hook_;
};

template <typename Function>
class VendorCall;

/// A function that returns zero on success.
template <typename Status, typename... Parameters>
class VendorCall<Status(Parameters...)> {
public:
  VendorCall(const VendorCalls& table, const char* name, const char* symbol)
      : table_(table), name_(name), function_(table.library().find<Status(Parameters...)>(symbol)) {}

  /// Throws if it fails, naming the call and its status.
  void operator()(Parameters... arguments) const { check(status(arguments...)); }

  /// For a caller that cannot report a failure, or has more to do before it calls `check`.
  Status status(Parameters... arguments) const {
    const Status result = function_(arguments...);
    if (result != Status{}) table_.forget(result);
    if (table_.hook_ != nullptr) (*table_.hook_)(name_, result);
    return result;
  }

  void check(Status result, const std::string& log = {}) const {
    if (result != Status{}) table_.fail(name_, result, log);
  }

  /// False if it gives that status. Throws for any other failure.
  bool unless(Status expected, Parameters... arguments) const {
    const Status result = status(arguments...);
    if (result != expected) check(result);
    return result != expected;
  }

  /// Neither checked nor shown to the hook: for the functions that explain or forget a status.
  Status directly(Parameters... arguments) const { return function_(arguments...); }

private:
  const VendorCalls& table_;
  const char* name_;
  Status (*function_)(Parameters...);
};

/// The value that a call writes through its first argument.
template <typename Status, typename Result, typename... Parameters, typename... Arguments>
Result result_of(const VendorCall<Status(Result*, Parameters...)>& call, Arguments... arguments) {
  Result result{};
  call(&result, arguments...);
  return result;
}

/// What a compiler gives through a pair of calls, of which the first gives its size.
template <typename GetSize, typename Get, typename Program>
std::string bytes_of(const GetSize& get_size, const Get& get, Program program) {
  std::size_t size = 0;
  get_size(program, &size);
  std::string bytes(size, '\0');
  if (size != 0) get(program, bytes.data());
  return bytes;
}

/// Likewise, without the zero byte that may end it.
template <typename GetSize, typename Get, typename Program>
std::string text_of(const GetSize& get_size, const Get& get, Program program) {
  std::string text = bytes_of(get_size, get, program);
  text.erase(text.find_last_not_of('\0') + 1);
  return text;
}

}  // namespace arrayjit::sdk
