#pragma once

#include <fmt/core.h>

#include <nlohmann/json.hpp>

namespace arrayjit::cli {

using Json = nlohmann::ordered_json;

/// A path or a driver's message may not be UTF-8, which JSON must be.
inline void print_json(const Json& json) {
  fmt::print("{}\n", json.dump(2, ' ', false, Json::error_handler_t::replace));
}

}  // namespace arrayjit::cli
