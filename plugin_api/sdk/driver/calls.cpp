#include "sdk/driver/calls.hpp"

#include <stdexcept>

#include "sdk/boundary.hpp"
#include "sdk/process.hpp"

namespace arrayjit::sdk {

void Hook::set(aj_driver_hook function, void* closure) {
  const std::scoped_lock lock(mutex_);
  function_ = function;
  closure_ = closure;
}

void Hook::operator()(const char* call, int status) const {
  if (function_ == nullptr) return;  // Without a hook, threads do not take turns.
  const std::scoped_lock lock(mutex_);
  if (const aj_driver_hook function = function_) function(closure_, call, status);
}

void VendorCalls::fail(const char* call, int status, const std::string& log) const {
  const auto [name, meaning] = explain(status);
  std::string message = std::string(call) + " failed with ";
  message += name.empty() ? "status " + std::to_string(status) : name + " (" + std::to_string(status) + ")";
  if (!meaning.empty() && meaning != name) message += ": " + meaning;
  if (!log.empty()) message += "\n" + log.substr(0, longest_log);
  message.erase(message.find_last_not_of('\n') + 1);
  if (means_no_device(status)) throw Absent(message);
  throw std::runtime_error(message);
}

}  // namespace arrayjit::sdk
