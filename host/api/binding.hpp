#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "api/copied_array.hpp"
#include "arrayjit/jit.hpp"
#include "runtime/calls/routine.hpp"

namespace arrayjit::runtime {

/// A module linked to a caller's arguments. The public functions are those of `Binding`, and of `internal` for it.
class BindingState {
public:
  using Parameters = std::shared_ptr<const std::vector<Parameter>>;

  /// The module was compiled for these arguments.
  BindingState(Parameters parameters, std::shared_ptr<Module> module, const std::shared_ptr<Stream>& stream,
               const Arguments& arguments);
  BindingState(const BindingState&) = delete;
  BindingState& operator=(const BindingState&) = delete;
  ~BindingState();

  void watch_origin(std::string_view name, CopiedArray array);
  void stop_watching() { is_watching_ = false; }

  std::vector<std::string> routines() const;
  void run(std::string_view name, const Arguments& values);
  void finish();
  void wait();
  Array result(std::string_view name);
  /// Unless they `must_be_copies`, they may be the binding's memory or the caller's.
  Results results(bool must_be_copies);

private:
  Stream& stream() const { return *linked_.context->stream; }
  const language::Program& program() const { return module_->lowered()->program(); }
  /// Does `work`. A failure of the stream is thrown once, and leaves the stream usable.
  template <typename Work>
  void reporting_once(Work work);
  const LinkedRoutine& routine_named(std::string_view name) const;
  std::optional<std::size_t> index_named(std::string_view name) const;
  /// The `in` of that name, which a run may set.
  language::ArrayId settable_input(std::string_view name) const;
  /// Makes kernels read an `in` from dense memory of the binding's own, whose elements are still to be set.
  void take_over(language::ArrayId id);
  void store_batch(language::ArrayId id, const Array& batch);
  /// The part of hashing the copied arrays that it uses which one run repays.
  double share_repaid_by(const LinkedRoutine& routine) const;
  void copy_or_refuse_change(language::ArrayId id, CopiedArray& copied);
  void write_back(language::ArrayId id, CopiedArray& copied);
  /// Where no routine is running.
  Array value_of(language::ArrayId id, bool must_be_copy);

  Parameters parameters_;
  std::shared_ptr<Module> module_;
  std::map<language::ArrayId, CopiedArray> copied_;
  std::map<language::ArrayId, Array> views_;  ///< Strided, and used in place.
  std::set<language::ArrayId> taken_over_;
  bool is_watching_ = true;
  std::vector<std::int64_t> indices_;
  std::map<std::string, Array> scalars_;  ///< The latest value of each that `run` has set.
  std::map<std::string, Array> unsent_;   ///< Those of them that the device may lack.
  LinkedModule linked_;
};

}  // namespace arrayjit::runtime
