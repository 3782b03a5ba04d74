#include "sdk/vendor_library.hpp"

#include <dlfcn.h>
#include <link.h>

#include <algorithm>
#include <stdexcept>
#include <string_view>

#include "sdk/boundary.hpp"
#include "sdk/system.hpp"

namespace arrayjit::sdk {

VendorLibrary::VendorLibrary(const std::string& what, const std::vector<std::string>& candidates) {
  std::string causes;
  for (const std::string& candidate : candidates) {
    handle_ = open_library(candidate);
    link_map* loaded = nullptr;
    if (handle_ != nullptr && dlinfo(handle_, RTLD_DI_LINKMAP, &loaded) == 0) {
      path_ = std::filesystem::absolute(loaded->l_name);
      return;
    }
    causes.append(causes.empty() ? "" : "; ").append(dlerror());
  }
  throw std::runtime_error("cannot open " + what + ": " + causes);
}

bool VendorLibrary::has(const char* symbol) const { return dlsym(handle_, symbol) != nullptr; }

void* VendorLibrary::address_of(const char* symbol) const {
  if (void* address = dlsym(handle_, symbol)) return address;
  throw std::runtime_error(path_.string() + " has no " + symbol + ": it is older than the plugin needs");
}

bool is_installed(const std::string& name) {
  std::error_code unreadable;
  if (name.starts_with('/')) return std::filesystem::exists(name, unreadable);
  // The loader blames a file that it has found by its path, and one that the file needs by that one's name.
  return open_library(name) != nullptr || !std::string_view(dlerror()).starts_with(name + ":");
}

void require_installed(const std::string& what, const std::vector<std::string>& candidates) {
  if (std::ranges::none_of(candidates, is_installed))
    throw Absent(what + " is not installed: found no " + candidates[0]);
}

void require_fixed_place(const std::string& option, const std::string& file) {
  if (file.starts_with('/') || file.find('/') == std::string::npos) return;
  throw std::runtime_error("the option '" + option + "' is '" + file + "', and must be a soname or an absolute path");
}

std::vector<std::string> places_of(const std::string& soname, const std::string& chosen, const std::string& usual) {
  if (!chosen.empty()) return {chosen + "/" + soname};
  return {soname, usual + "/" + soname};
}

}  // namespace arrayjit::sdk
