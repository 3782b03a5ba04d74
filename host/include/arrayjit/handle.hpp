#pragma once

#include <memory>
#include <utility>

namespace arrayjit::runtime {

struct Handles;

/// What the public classes of the runtime are made of: a share in something that only the library can see into.
template <typename State>
class Handle {
public:
  // With no moves, there is no empty state.
  Handle(const Handle&) = default;
  Handle& operator=(const Handle&) = default;

  /// Whether two handles are of the same thing.
  bool operator==(const Handle&) const = default;

protected:
  explicit Handle(std::shared_ptr<State> state) : state_(std::move(state)) {}

  State& state() const { return *state_; }

private:
  friend Handles;
  std::shared_ptr<State> state_;
};

}  // namespace arrayjit::runtime
