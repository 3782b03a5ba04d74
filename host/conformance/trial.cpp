#include "conformance/trial.hpp"

namespace arrayjit::conformance {
namespace {

/// The scalar that picks a trial. Those before it are the trial's own.
constexpr int picking_scalar = 2;

struct LoadedTrials {
  LoadedTrials(const Machine& machine, const Trials& trials) : kernel(trials.kernel()), image(machine.load(kernel)) {}

  Launch launcher(const Machine& machine, std::int64_t pick) const {
    return [=, this, &machine](auto buffers, std::int64_t groups, auto scalars) {
      buffers.resize(kernel.buffer_count);
      scalars.resize(picking_scalar);
      scalars.push_back(pick);
      machine.run(image, 0, buffers, groups, scalars);
    };
  }

  ir::Kernel kernel;
  backends::Image image;
};

}  // namespace

ir::Kernel Trials::kernel() const {
  ir::Kernel made = make_kernel(
      [&](ir::Builder& b) {
        if (all.size() == 1) return all[0].build(b);
        for (std::int64_t pick = 0; const Trial& trial : all) {
          b.branch(equal(scalar(b, picking_scalar), pick++), [&] { trial.build(b); });
        }
      },
      name);
  made.scalar_count = picking_scalar + 1;
  made.workgroup = workgroup;
  made.scratch_bytes = scratch_bytes;
  return made;
}

void run_trials(Suite& suite, const Machine& machine, const Trials& trials) {
  Lazy<LoadedTrials> shared([&] { return LoadedTrials(machine, trials); });
  const bool together =
      trials.all.size() > 1 && suite.check("compile the kernel for " + trials.name, [&] { shared.get(); });
  for (std::int64_t pick = 0; const Trial& trial : trials.all) {
    suite.check(trial.name, [&] {
      if (together) return trial.check(shared.get().launcher(machine, pick));
      const LoadedTrials alone(machine, {trials.name, {trial}, trials.workgroup, trials.scratch_bytes});
      trial.check(alone.launcher(machine, 0));
    });
    ++pick;
  }
}

}  // namespace arrayjit::conformance
