#include "runtime/module.hpp"

#include <fmt/core.h>

#include <utility>

#include "arrayjit/error.hpp"
#include "core/layout.hpp"
#include "runtime/arguments.hpp"
#include "runtime/background.hpp"
#include "runtime/stream.hpp"

namespace arrayjit::runtime {
namespace {

/// A quick compiler's code does this much work in about the 0.2 s that a good compiler takes.
constexpr double work_that_repays_waiting = 2e8;

/// Names the largest intermediate that may be in the workspace. One that is larger than that only exists in tiles.
std::string describe_workspace(const language::Program& program, const compiler::Lowered& lowered) {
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

void warn_of_staying(const Session& session, const std::exception& cause) {
  session.log(LogLevel::warning, fmt::format("staying with {}: {}", session.tiers[0].plugin.name(), cause.what()));
}

}  // namespace

Lowered::Lowered(std::shared_ptr<const Session> of_backend, language::Checked batch)
    : session(std::move(of_backend)), checked(std::move(batch)) {
  const Track track = Track::of_this_thread(session->recorder);
  for (const Tier& tier : session->tiers) {
    const Span span(track, "compile", fmt::format("schedule {} for {}", program().source->name, tier.plugin.name()));
    tiers.push_back(compiler::lower(program(), tier.target));
  }
}

std::string Lowered::explain(Stage stage) const {
  const Tier& best = session->tiers.back();
  if (stage == Stage::plan) return compiler::explain_plan(program(), best.target);
  if (stage == Stage::loops) return compiler::explain_loops(tiers.back());
  return best.plugin.source(best.architecture, tiers.back().kernels);
}

std::shared_ptr<Storage> Lowered::workspace(std::size_t tier, Stream& stream) const {
  return stream.workspace(tiers[tier].workspace_bytes,
                          [this, tier] { return describe_workspace(program(), tiers[tier]); });
}

Module::Module(std::shared_ptr<const Lowered> lowered)
    : lowered_(std::move(lowered)), codes_(lowered_->tiers.size()), forks_(fork_count()) {
  for (const Tier& tier : lowered_->session->tiers) claim_driver(*tier.plugin.instance().table);
  if (codes_.size() == 1) {
    codes_[0] = compile(0);
    return;
  }
  const Tier& good = lowered_->session->tiers[1];
  codes_[1] = good.plugin.find_cached(good.architecture, lowered_->tiers[1].kernels);
  if (codes_[1]) {
    first_tier_ = 1;
    return;
  }
  codes_[0] = compile(0);
  const auto job = std::make_shared<std::packaged_task<std::size_t()>>([this] { return compile_in_background(); });
  try {
    std::shared_future<std::size_t> result = job->get_future();
    start_thread([job] { (*job)(); }).detach();
    final_tier_ = std::move(result);
  } catch (const Error& error) {
    warn_of_staying(*lowered_->session, error);
  }
}

Module::~Module() {
  if (final_tier_.valid() && forks_ == fork_count()) final_tier_.wait();
}

backends::Code Module::compile(std::size_t tier) const {
  const Session& session = *lowered_->session;
  const Tier& chosen = session.tiers[tier];
  const std::string label = fmt::format("compile {} with {}", lowered_->program().source->name, chosen.plugin.name());
  session.log(backends::LogLevel::info, label);
  const Track track = Track::of_this_thread(session.recorder);
  const Span span(track, "compile", label);
  backends::Code code = chosen.plugin.compile(chosen.architecture, lowered_->tiers[tier].kernels);
  // A driver's compiler has now set up its clean-up, and a launch may use that compiler again, on the driver's threads.
  const aj_plugin* table = chosen.plugin.instance().table;
  if (backends::has_driver(*table)) ExitDelay::arm(table, ExitDelay::After::compiling);
  return code;
}

std::size_t Module::compile_in_background() noexcept {
  try {
    const ExitDelay exit_delay;
    const ForkDelay fork_delay;
    codes_[1] = compile(1);
    return 1;
  } catch (const std::exception& error) {
    warn_of_staying(*lowered_->session, error);
    return 0;
  }
}

std::optional<std::size_t> Module::final_tier_for(std::size_t routine) const {
  if (!final_tier_.valid()) return first_tier_;
  const bool is_ready = final_tier_.wait_for(std::chrono::seconds(0)) == std::future_status::ready;
  if (!is_ready && forks_ != fork_count()) return first_tier_;
  const bool waits = lowered_->tiers[0].routines[routine].work >= work_that_repays_waiting;
  return is_ready || waits ? std::optional(final_tier_.get()) : std::nullopt;
}

const backends::Image& Module::image(std::size_t tier, const std::shared_ptr<Device>& device) const {
  const std::lock_guard lock(images_mutex_);
  if (const auto loaded = images_.find({tier, device}); loaded != images_.end()) return loaded->second;
  const Session& session = *lowered_->session;
  if (device->session() != lowered_->session) {
    throw Error(fmt::format("the module was compiled by another instance of a backend ({})", session.name));
  }
  const backends::Device& driver = device->driver(tier);
  claim_driver(*driver.handle().table);
  if (driver.info().architecture != session.tiers[tier].architecture) {
    throw Error(fmt::format("the module was compiled for {}, but device {} is {}", session.tiers[tier].architecture,
                            device->ordinal(), driver.info().architecture));
  }
  return images_.emplace(std::pair(tier, device), driver.load(codes_[tier].value())).first->second;
}

}  // namespace arrayjit::runtime
