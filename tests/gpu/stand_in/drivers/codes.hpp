#pragma once

#include <algorithm>

#include "core/status.hpp"

namespace arrayjit::stand_in {

/// How a vendor reports a status.
template <typename Result>
struct Code {
  Status status;
  Result result;
  const char* name;
  const char* text;
};

#define STAND_IN_CODE(status, result, text) \
  { Status::status, result, #result, text }

/// The first code with that value in that member, or null.
template <typename Result, typename Key, std::size_t Count>
const Code<Result>* find_code(const Code<Result> (&codes)[Count], Key Code<Result>::*member, Key value) {
  const auto* found = std::find_if(codes, codes + Count, [&](const auto& code) { return code.*member == value; });
  return found != codes + Count ? found : nullptr;
}

/// Where a call puts what it gives.
template <typename T>
T& out(T* pointer) {
  require(pointer != nullptr, Status::invalid_value, "a null pointer for a result");
  return *pointer;
}

}  // namespace arrayjit::stand_in
