#pragma once

#include <stdexcept>

#include "arrayjit/export.hpp"

namespace arrayjit {

/// A fault in a program, its data, the config or a backend. `what()` names the place and the cause.
class ARRAYJIT_API Error : public std::runtime_error {
public:
  using std::runtime_error::runtime_error;
};

}  // namespace arrayjit
