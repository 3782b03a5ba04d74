#pragma once

#include <cfenv>

namespace arrayjit {

/// While it lives, the calling thread rounds to nearest, keeps subnormals and traps nothing, whatever the application
/// has set. Results would otherwise depend on which thread happened to compute them.
class DefaultFloatMode {
public:
  DefaultFloatMode() {
    if (!changes_mode_) return;
    std::fegetenv(&before_);
    std::fesetenv(FE_DFL_ENV);
  }
  DefaultFloatMode(const DefaultFloatMode&) = delete;
  DefaultFloatMode& operator=(const DefaultFloatMode&) = delete;
  ~DefaultFloatMode() {
    if (changes_mode_) std::fesetenv(&before_);
  }

private:
  /// On x86, saving the environment would cost as much as a launch, and reading the one register costs next to nothing.
  static bool is_known_default() {
#ifdef __x86_64__
    constexpr unsigned default_controls = 0x1f80;
    constexpr unsigned exceptions_raised = 0x3f;
    return (__builtin_ia32_stmxcsr() & ~exceptions_raised) == default_controls;
#else
    return false;
#endif
  }

  bool changes_mode_ = !is_known_default();
  std::fenv_t before_{};
};

}  // namespace arrayjit
