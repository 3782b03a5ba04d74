#pragma once

#include <cstddef>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "arrayjit/internal.hpp"

namespace arrayjit::conformance {

using internal::PluginCheck;
using internal::Verdict;

/// Runs checks and reports on them. It can take over from a run that died, as long as the same checks come in the same
/// order: those that have a result already are passed over.
class Suite {
public:
  /// `begin` hears the name of each check before it runs, and `end` hears each new result.
  Suite(std::function<void(const std::string&)> begin, std::function<void(const PluginCheck&)> end,
        std::vector<PluginCheck> earlier = {})
      : begin_(std::move(begin)), end_(std::move(end)), earlier_(std::move(earlier)) {}

  /// Whether the check passed. `body` fails by throwing.
  bool check(const std::string& name, const std::function<void()>& body);
  void skip(const std::string& name, const std::string& reason);
  /// Checks if the plugin has a capability, and otherwise skips for the lack of it.
  void check_if(bool has, std::string_view capability, const std::string& name, const std::function<void()>& body);

  /// Comes before the name of each check from now on.
  std::string prefix;

private:
  std::function<void(const std::string&)> begin_;
  std::function<void(const PluginCheck&)> end_;
  std::vector<PluginCheck> earlier_;
  std::size_t count_ = 0;
};

/// Throws `Error` unless the claim holds.
void expect(bool holds, const std::string& otherwise);

/// What checks share. It is made on first use, since the check that was to make it may be passed over.
template <typename T>
class Lazy {
public:
  explicit Lazy(std::function<T()> make) : make_(std::move(make)) {}

  const T& get() { return value_ ? *value_ : value_.emplace(make_()); }

private:
  std::function<T()> make_;
  std::optional<T> value_;
};

}  // namespace arrayjit::conformance
