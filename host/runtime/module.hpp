#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <utility>
#include <vector>

#include "compiler/compile.hpp"
#include "language/language.hpp"
#include "runtime/device.hpp"

namespace arrayjit::runtime {

/// All of a program's routines, compiled together. Any thread may use it.
class Module {
public:
  Module(language::Checked checked, std::vector<compiler::LoweredRoutine> routines, backends::Code code)
      : checked_(std::move(checked)), routines_(std::move(routines)), code_(std::move(code)) {}

  const language::Checked& checked() const { return checked_; }
  const language::Program& program() const { return checked_.program; }
  const std::vector<compiler::LoweredRoutine>& routines() const { return routines_; }

  /// Loads the code, the first time for each device. The image lasts as long as the module.
  const backends::Image& image_on(const std::shared_ptr<const Device>& device) const;

private:
  language::Checked checked_;
  std::vector<compiler::LoweredRoutine> routines_;
  backends::Code code_;
  mutable std::mutex images_mutex_;
  mutable std::map<std::shared_ptr<const Device>, backends::Image> images_;
};

}  // namespace arrayjit::runtime
