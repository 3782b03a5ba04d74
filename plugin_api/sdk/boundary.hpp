#pragma once

#include <algorithm>
#include <cstddef>
#include <cstring>
#include <exception>
#include <initializer_list>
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

aj_bytes make_bytes(std::string bytes);

/// Fills as much of the host's growable struct as both sides know.
template <typename Growable>
void fill(Growable* hosts, Growable ours) {
  ours.size = hosts->size;
  std::memcpy(hosts, &ours, std::min(hosts->size, sizeof ours));
}

using Options = std::map<std::string, std::string, std::less<>>;

/// A value for each of `known`, empty where the user gave none. Throws for any other key.
Options read_options(std::span<const aj_option> given, std::initializer_list<std::string_view> known);

}  // namespace arrayjit::sdk
