#pragma once

#include <atomic>
#include <memory>
#include <optional>
#include <vector>

#include "arrayjit/jit.hpp"
#include "compiler/compile.hpp"
#include "language/language.hpp"
#include "runtime/streams/device.hpp"
#include "runtime/threads/counter.hpp"

namespace arrayjit::runtime {

/// A batch, scheduled for each of a backend's tiers.
struct Batch {
  Batch(std::shared_ptr<const Session> of_backend, language::Checked batch);

  std::shared_ptr<const Session> session;
  language::Checked checked;
  std::vector<compiler::KernelProgram> tiers;

  const language::Program& program() const { return checked.program; }
  std::string explain(Stage stage) const;
  /// The stream's workspace, grown to what that tier needs.
  std::shared_ptr<Storage> workspace(std::size_t tier, Stream& stream) const;
};

/// A batch's code. A kernel that another module of the session has too is shared. Any thread may use it.
///
/// With two tiers, the quick one is compiled at once and the good one in the background, unless the cache has it.
class Module {
public:
  explicit Module(std::shared_ptr<const Batch> lowered);
  /// Waits for the background, so that the cache gains from its work.
  ~Module();

  const std::shared_ptr<const Batch>& lowered() const { return lowered_; }

  /// The tier that is ready from the start.
  std::size_t first_tier() const { return first_tier_; }
  /// The tier to keep to from now on. Nothing while the good one is being compiled, unless the routine at that position
  /// does enough work to repay waiting for it.
  std::optional<std::size_t> final_tier_for(std::size_t routine) const;

  /// A kernel of a tier that is ready: its image, which is loaded the first time for each device, and its place there.
  std::pair<const backends::Image&, std::uint32_t> kernel(std::size_t tier, std::uint32_t position,
                                                          const std::shared_ptr<OpenDevice>& device) const;
  /// Throws unless its code is for that device.
  void check_suits(const OpenDevice& device) const;

private:
  using Kernels = std::vector<CompiledKernel>;

  Kernels compile(std::size_t tier) const;
  /// Does nothing if this process has started it already.
  void start_good_tier() const;
  std::size_t compile_good_tier() const noexcept;

  std::shared_ptr<const Batch> lowered_;
  mutable std::vector<Kernels> tiers_;
  std::size_t first_tier_ = 0;
  /// One more than the final tier, once the background has found it. Null if there is no work for the background.
  std::shared_ptr<Counter> final_tier_;
  mutable std::atomic<unsigned> background_generation_ = 0;
};

}  // namespace arrayjit::runtime
