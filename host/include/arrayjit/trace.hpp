#pragma once

#include <string>

#include "arrayjit/export.hpp"
#include "arrayjit/handle.hpp"

namespace arrayjit {
namespace runtime {
class Recorder;
}  // namespace runtime

/// A timeline of the compiles, copies, kernels and waits of each backend that has it in its `Options`. While they are
/// traced, streams with a native queue wait for each command, so as to time it.
class ARRAYJIT_API Trace : public runtime::Handle<runtime::Recorder> {
public:
  Trace();

  /// Writes what has finished so far as JSON that Perfetto opens. The file is replaced whole or not at all.
  void save(const std::string& path) const;
};

}  // namespace arrayjit
