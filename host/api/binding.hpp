#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "arrayjit/jit.hpp"
#include "runtime/routine.hpp"

namespace arrayjit::runtime {

/// A module linked to a caller's arguments. The public functions are those of `Binding`.
class BindingState {
public:
  using Parameters = std::shared_ptr<const std::vector<Parameter>>;

  /// The module was compiled for these arguments.
  BindingState(Parameters parameters, std::shared_ptr<Module> module, std::shared_ptr<Stream> stream,
               const Arguments& arguments);

  std::vector<std::string> routines() const;
  void run(std::string_view routine, const Arguments& values);
  /// Runs every routine in order, or none if an index is wrong.
  void run_all();
  void wait();
  Results results();

private:
  Stream& stream() const { return *linked_.context->stream; }
  const language::Program& program() const { return module_->lowered()->program(); }
  /// Does `work`. A failure of the stream is thrown once, and leaves the stream usable.
  template <typename Work>
  void reporting_once(Work work);
  const Routine& routine_named(std::string_view name) const;
  std::optional<std::size_t> index_named(std::string_view name) const;
  Array scalar_value(const Parameter& parameter, const Argument& value) const;

  Parameters parameters_;
  std::shared_ptr<Module> module_;
  std::map<std::string, Array> inputs_;
  std::vector<std::int64_t> indices_;
  std::map<std::string, Array> scalars_;  ///< The latest value of each that `run` has set.
  std::map<std::string, Array> unsent_;   ///< Those of them that the device may lack.
  Linked linked_;
};

}  // namespace arrayjit::runtime
