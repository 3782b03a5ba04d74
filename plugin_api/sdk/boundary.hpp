#pragma once

#include <exception>
#include <map>
#include <new>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>

#include "arrayjit/plugin.h"

/// Carries C++ values and exceptions across the C ABI.
namespace arrayjit::sdk {

/// The machine has no device for the plugin, or no driver for one. Nothing is broken.
struct Absent : std::runtime_error {
  using runtime_error::runtime_error;
};

aj_error* make_error(const char* message, const char* prefix = "") noexcept;

/// Runs the body of an ABI call, and gives what it throws as an error.
template <typename Body>
aj_error* guarded(const Body& body) noexcept {
  try {
    body();
    return nullptr;
  } catch (const std::bad_alloc&) {
    return make_error("out of memory");
  } catch (const Absent& absence) {
    return make_error(absence.what(), "not on this machine: ");
  } catch (const std::exception& failure) {
    return make_error(failure.what());
  }
}

/// A lambda that captures nothing and may throw, as a function for a table of the ABI.
template <typename Body>
constexpr auto slot(Body body) {
  return []<typename... Parameters>(void (*)(Parameters...)) {
    return +[](Parameters... arguments) { return guarded([&] { Body{}(arguments...); }); };
  }(+body);
}

using Options = std::map<std::string, std::string, std::less<>>;

/// A value for each of `known`, empty where the user gave none. Throws for any other key.
Options read_options(std::span<const aj_option> given, std::span<const char* const> known);

}  // namespace arrayjit::sdk
