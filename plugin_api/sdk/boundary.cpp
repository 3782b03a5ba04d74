#include "sdk/boundary.hpp"

#include <new>
#include <stdexcept>
#include <utility>

namespace arrayjit::sdk {
namespace {

struct OwnedError : aj_error {
  explicit OwnedError(std::string cause) : aj_error{}, text(std::move(cause)) {
    message = text.c_str();
    release = [](aj_error* self) { delete static_cast<OwnedError*>(self); };
  }

  std::string text;
};

}  // namespace

aj_error* make_error(const char* message, const char* prefix) noexcept {
  try {
    return new OwnedError(std::string(prefix) + message);
  } catch (const std::bad_alloc&) {
    static aj_error out_of_memory{"out of memory", [](aj_error*) {}};
    return &out_of_memory;
  }
}

Options read_options(std::span<const aj_option> given, std::span<const char* const> known) {
  Options options;
  std::string names;
  for (const char* key : known) {
    options.emplace(key, "");
    names.append(names.empty() ? "" : ", ").append(key);
  }
  for (const auto& [key, value] : given) {
    const auto found = options.find(key);
    if (found == options.end()) {
      throw std::runtime_error(std::string("unknown option '") + key + "'; the plugin takes " +
                               (names.empty() ? "none" : names));
    }
    found->second = value;
  }
  return options;
}

}  // namespace arrayjit::sdk
