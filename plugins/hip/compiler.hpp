#pragma once

#include <string>

#include "sdk/driver/vendor.hpp"

namespace arrayjit::hip {

/// hiprtc, which the program arrayjit-hiprtc runs.
class Compiler : public sdk::GpuCompiler {
public:
  /// `directory` holds ROCm's libraries. If it is empty, the usual places are searched.
  Compiler(const std::string& directory, std::string flags);

  std::string identity() const override;
  aj_target target(const std::string& architecture) const override;
  const sdk::Dialect& dialect() const override { return dialect_; }
  sdk::Compiled compile(const std::string& architecture, const std::string& source, sdk::Author author) const override;

private:
  sdk::Compiled run(const std::string& architecture, const std::string& source, const std::string& flags) const;

  sdk::Helper helper_;
  std::string flags_;
  sdk::Dialect dialect_;
};

}  // namespace arrayjit::hip
