#include "runtime/compiling/module.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "arrayjit/error.hpp"
#include "core/layout.hpp"
#include "runtime/calls/arguments.hpp"
#include "runtime/streams/stream.hpp"
#include "runtime/threads/exit.hpp"
#include "runtime/threads/thread_pool.hpp"

namespace arrayjit::runtime {
namespace {

/// A quick compiler's code does this much work in about the 0.2 s that a good compiler takes.
constexpr double work_that_repays_waiting = 2e8;

/// Names the largest intermediate that may be in the workspace. One that is larger than that only exists in tiles.
std::string describe_workspace(const language::Program& program, const compiler::KernelProgram& lowered) {
  std::string text = "intermediate arrays";
  std::uint64_t largest = 0;
  for (const language::ArrayDecl& array : program.arrays) {
    const auto mode = lowered.memory_modes.find(array.name);
    if (mode == lowered.memory_modes.end() || mode->second != MemoryMode::local) continue;
    const std::uint64_t bytes = byte_size(array.type, array.shape);
    if (bytes <= largest || std::cmp_greater(bytes, lowered.workspace_bytes)) continue;
    largest = bytes;
    text = "intermediate arrays such as " + describe_named(array.name, array.type, array.shape);
  }
  return text;
}

/// Code that was compiled ahead of time for another architecture spares a compile.
backends::Code code_for(const Tier& tier, std::span<const ir::Kernel> kernels) {
  if (!tier.substitutes.empty()) {
    if (auto own = tier.plugin.find_cached(tier.architecture, kernels)) return *own;
  }
  for (const std::string& architecture : tier.substitutes) {
    if (auto other = tier.plugin.find_cached(architecture, kernels)) return *other;
  }
  return tier.plugin.compile(tier.architecture, kernels);
}

void warn_of_staying(const Session& session, const std::exception& cause) {
  session.log(LogLevel::warning, fmt::format("staying with {}: {}", session.tiers[0].plugin.name(), cause.what()));
}

}  // namespace

Batch::Batch(std::shared_ptr<const Session> of_backend, language::Checked batch)
    : session(std::move(of_backend)), checked(std::move(batch)) {
  const Track track = Track::of_this_thread(session->recorder);
  for (const Tier& tier : session->tiers) {
    const Span span(track, "compile", fmt::format("schedule {} for {}", program().source->name, tier.plugin.name()));
    tiers.push_back(compiler::lower(program(), tier.target));
  }
}

std::string Batch::explain(Stage stage) const {
  const Tier& best = session->tiers.back();
  if (stage == Stage::plan) return compiler::explain_plan(program(), best.target);
  if (stage == Stage::loops) return compiler::explain_loops(tiers.back());
  return best.plugin.source(best.architecture, tiers.back().kernels);
}

std::shared_ptr<Storage> Batch::workspace(std::size_t tier, Stream& stream) const {
  return stream.workspace(tiers[tier].workspace_bytes,
                          [this, tier] { return describe_workspace(program(), tiers[tier]); });
}

Module::Module(std::shared_ptr<const Batch> lowered) : lowered_(std::move(lowered)), tiers_(lowered_->tiers.size()) {
  if (tiers_.size() == 1) {
    tiers_[0] = compile(0);
    return;
  }
  const Tier& good = lowered_->session->tiers[1];
  const auto from_cache = [&](std::span<const ir::Kernel> kernels) {
    return good.plugin.find_cached(good.architecture, kernels);
  };
  if (auto ready = good.compiled->find_or_compile(lowered_->tiers[1].kernels, from_cache)) {
    tiers_[1] = std::move(*ready);
    first_tier_ = 1;
    return;
  }
  tiers_[0] = compile(0);
  final_tier_ = std::make_shared<Counter>();
  start_good_tier();
}

Module::~Module() {
  if (background_generation_ == fork_generation()) final_tier_->wait_for(1);
}

Module::Kernels Module::compile(std::size_t tier) const {
  const Session& session = *lowered_->session;
  const Tier& chosen = session.tiers[tier];
  const auto compile_missing = [&](std::span<const ir::Kernel> kernels) {
    const std::string label = fmt::format("compile {} with {}", lowered_->program().source->name, chosen.plugin.name());
    session.log(backends::LogLevel::info, label);
    const Track track = Track::of_this_thread(session.recorder);
    const Span span(track, "compile", label);
    backends::Code code = code_for(chosen, kernels);
    // A driver's compiler has now set up its clean-up, and a launch may use that compiler again, on its own threads.
    const aj_plugin* table = chosen.plugin.instance().table;
    if (backends::has_driver(*table)) schedule_drain(table, After::compiling);
    return code;
  };
  return chosen.compiled->find_or_compile(lowered_->tiers[tier].kernels, compile_missing).value();
}

void Module::start_good_tier() const {
  if (background_generation_.exchange(fork_generation()) == fork_generation()) return;
  try {
    start_thread([this, final_tier = final_tier_] { final_tier->raise_to(compile_good_tier() + 1); }).detach();
  } catch (const std::exception& error) {
    warn_of_staying(*lowered_->session, error);
    final_tier_->raise_to(1);
  }
}

std::size_t Module::compile_good_tier() const noexcept {
  try {
    const ExitDelay exit_delay;
    Kernels kernels = compile(1);
    const ForkDelay fork_delay;
    tiers_[1] = std::move(kernels);
    return 1;
  } catch (const std::exception& error) {
    warn_of_staying(*lowered_->session, error);
    return 0;
  }
}

std::optional<std::size_t> Module::final_tier_for(std::size_t routine) const {
  if (!final_tier_) return first_tier_;
  if (final_tier_->value() == 0) {
    start_good_tier();  // A fork may have left the compile with the parent.
    if (lowered_->tiers[0].routines[routine].work < work_that_repays_waiting) return std::nullopt;
    final_tier_->wait_for(1, internal::Interruption::is_requested);
    internal::Interruption::check();
  }
  return final_tier_->value() - 1;
}

std::pair<const backends::Image&, std::uint32_t> Module::kernel(std::size_t tier, std::uint32_t position,
                                                                const std::shared_ptr<OpenDevice>& device) const {
  const CompiledKernel& compiled = tiers_[tier][position];
  return {compiled.library->image(device, tier), compiled.position};
}

void Module::check_suits(const OpenDevice& device) const {
  const Session& session = *lowered_->session;
  if (device.session() != lowered_->session) {
    throw Error(fmt::format("the module was compiled by another instance of a backend ({})", session.name));
  }
  for (std::size_t tier = 0; tier < tiers_.size(); ++tier) {
    const std::string& wanted = session.tiers[tier].architecture;
    const backends::DeviceInfo& info = device.driver(tier).info();
    if (info.architecture == wanted || std::ranges::count(info.other_architectures, wanted) != 0) continue;
    throw Error(fmt::format("the module was compiled for {}, but device {} is {}", wanted, device.ordinal(),
                            info.architecture));
  }
}

}  // namespace arrayjit::runtime
