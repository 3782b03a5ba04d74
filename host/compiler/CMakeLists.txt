find_package(Boost CONFIG REQUIRED)

arrayjit_part(compiler
  SOURCES
    access.cpp actions.cpp
    compile.cpp cost.cpp division.cpp explain.cpp expressions.cpp margins.cpp pipeline.cpp print.cpp reductions.cpp
    ranges.cpp running.cpp schedule.cpp workspace.cpp
    transform/complex_math.cpp transform/complex_products.cpp transform/interleave.cpp
    transform/lower_complex.cpp transform/real.cpp
    gradient/activity.cpp gradient/adjoints.cpp gradient/derivatives.cpp gradient/differentiate.cpp gradient/loops.cpp
    gradient/pullback.cpp gradient/shifts.cpp gradient/statements.cpp gradient/tape.cpp gradient/transpose.cpp
    control/endless.cpp control/flow.cpp control/heads.cpp control/invariants.cpp control/lower.cpp
    control/placement.cpp control/rounds.cpp control/runs.cpp control/twins.cpp control/unchosen.cpp control/work.cpp
    nest/choose_nest.cpp nest/choose_sweep.cpp nest/describe.cpp nest/emit_nest.cpp nest/emit_sweep.cpp nest/prepare.cpp
    plan/accumulate.cpp plan/bands.cpp plan/checks.cpp plan/divisibility.cpp plan/divisors.cpp plan/equalities.cpp
    plan/fuse_multiply_adds.cpp plan/gathers.cpp plan/group.cpp plan/hazards.cpp plan/hoist.cpp plan/inline.cpp
    plan/inliner.cpp plan/masks.cpp plan/merge.cpp plan/narrow.cpp plan/needs.cpp plan/pairwise.cpp plan/plan.cpp plan/recompute.cpp
    plan/rotations.cpp plan/rows.cpp plan/scans.cpp plan/simplify.cpp plan/slots.cpp plan/split.cpp plan/statistics.cpp plan/symmetry.cpp plan/tables.cpp
    plan/versions.cpp plan/weights.cpp plan/widen.cpp plan/windows.cpp
    plan/orderings.cpp plan/products.cpp plan/sorts.cpp
    order/emit_cpu.cpp order/emit_gpu.cpp order/keys.cpp order/merge_sort.cpp order/network.cpp
    order/ordering.cpp order/ranks.cpp order/records.cpp order/schedule.cpp order/select.cpp order/stream.cpp
    order/tile.cpp
    cpu/box.cpp cpu/choose_fold.cpp cpu/choose_group.cpp cpu/choose_map.cpp cpu/choose_scratch.cpp cpu/describe.cpp
    cpu/emit_map.cpp cpu/emit_register_tile.cpp cpu/emit_scan.cpp cpu/emit_steps.cpp cpu/estimate.cpp cpu/interior.cpp cpu/limits.cpp
    cpu/register_tile.cpp cpu/tiling.cpp cpu/traffic.cpp cpu/transpose.cpp cpu/vectors.cpp cpu/workload.cpp
    gpu/atomic.cpp gpu/choose_fold.cpp gpu/choose_group.cpp gpu/contraction.cpp gpu/describe.cpp gpu/emit_fold.cpp
    gpu/emit_steps.cpp gpu/mapping.cpp gpu/tiles.cpp gpu/workgroup.cpp
    emit/evaluate.cpp emit/frame.cpp emit/hull.cpp emit/match.cpp emit/pick.cpp emit/reduction.cpp
    elementwise/bits.cpp plan/fields.cpp plan/words.cpp
    elementwise/arithmetic.cpp elementwise/cast.cpp elementwise/elementwise.cpp elementwise/exponent.cpp
    elementwise/exponential.cpp elementwise/floats.cpp elementwise/gamma.cpp elementwise/logarithm.cpp
    elementwise/pairs.cpp elementwise/power.cpp elementwise/random.cpp elementwise/roots.cpp elementwise/trigonometry.cpp
    ir/builder.cpp ir/kernel.cpp ir/listing.cpp ir/value.cpp
  USES arrayjit_language arrayjit_sdk_base Boost::headers)
