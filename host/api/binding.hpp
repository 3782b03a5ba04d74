#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "arrayjit/jit.hpp"
#include "core/sample.hpp"
#include "runtime/calls/routine.hpp"

namespace arrayjit::runtime {

/// A module linked to a caller's arguments. The public functions are mostly those of `Binding`, and of `internal` for
/// it.
class BindingState {
public:
  using Parameters = std::shared_ptr<const std::vector<Parameter>>;

  /// The module was compiled for these arguments.
  BindingState(Parameters parameters, std::shared_ptr<Module> module, std::shared_ptr<Stream> stream,
               const Arguments& arguments);
  BindingState(const BindingState&) = delete;
  BindingState& operator=(const BindingState&) = delete;
  ~BindingState();

  /// From here on, a change that the caller makes to these, the same arguments, is refused.
  void watch(const Arguments& arguments);

  std::vector<std::string> routines() const;
  void run(std::string_view routine, const Arguments& values);
  /// Runs every routine in order, or none if an index is wrong.
  void run_all();
  void finish();
  void wait();
  Array result(std::string_view name);
  Results results();
  Results last_results();

private:
  struct Inout {
    Array callers;
    bool is_in_place;       ///< Whether kernels work on the caller's memory, and not on a copy.
    bool is_stale = false;  ///< Whether that copy has updates that the caller lacks.
  };

  struct Watched {
    Sample sample;
    bool is_written_by_kernels;
  };

  Stream& stream() const { return *linked_.context->stream; }
  const language::Program& program() const { return module_->lowered()->program(); }
  /// Does `work`. A failure of the stream is thrown once, and leaves the stream usable.
  template <typename Work>
  void reporting_once(Work work);
  const LinkedRoutine& routine_named(std::string_view name) const;
  std::optional<std::size_t> index_named(std::string_view name) const;
  Array scalar_value(const Parameter& parameter, const Argument& value) const;
  void start(const LinkedRoutine& routine);
  void require_unchanged(language::ArrayId id) const;
  void require_unchanged_for(const LinkedRoutine& routine) const;
  void write_back(language::ArrayId id, Inout& inout);
  /// Where no routine is running. It may be the binding's own memory.
  Array on_host(const language::ArrayDecl& result) const;

  Parameters parameters_;
  std::shared_ptr<Module> module_;
  std::map<language::ArrayId, Inout> inouts_;
  std::map<language::ArrayId, Watched> watched_;
  bool is_running_ = false;  ///< Whether a routine was started since the last `finish`.
  std::vector<std::int64_t> indices_;
  std::map<std::string, Array> scalars_;  ///< The latest value of each that `run` has set.
  std::map<std::string, Array> unsent_;   ///< Those of them that the device may lack.
  LinkedModule linked_;
};

}  // namespace arrayjit::runtime
