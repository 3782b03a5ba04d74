#pragma once

#include "arrayjit/handle.hpp"

namespace arrayjit::runtime {

/// Goes between public handles and what they share.
struct Handles {
  template <typename State>
  static const std::shared_ptr<State>& of(const Handle<State>& handle) {
    return handle.state_;
  }

  template <typename Public, typename State>
  static Public make(std::shared_ptr<State> state) {
    return Public(std::move(state));
  }
};

}  // namespace arrayjit::runtime
