arrayjit_part(compiler
  SOURCES
    compile.cpp explain.cpp expressions.cpp pipeline.cpp print.cpp workspace.cpp
    cpu/access.cpp cpu/box.cpp cpu/estimate.cpp cpu/fold.cpp cpu/inner_loops.cpp cpu/limits.cpp cpu/map.cpp
    cpu/register_tile.cpp cpu/scatter.cpp cpu/schedule.cpp cpu/tiling.cpp cpu/traffic.cpp cpu/transpose.cpp
    cpu/workload.cpp
    elementwise/arithmetic.cpp elementwise/cast.cpp elementwise/elementwise.cpp elementwise/exponent.cpp
    elementwise/exponential.cpp elementwise/floats.cpp elementwise/logarithm.cpp elementwise/power.cpp
    elementwise/random.cpp elementwise/trigonometry.cpp
    emit/evaluate.cpp emit/frame.cpp emit/match.cpp emit/pick.cpp emit/reduction.cpp
    gpu/access.cpp gpu/atomic.cpp gpu/contraction.cpp gpu/fold.cpp gpu/grid.cpp gpu/layout.cpp gpu/mapping.cpp
    gpu/rows.cpp gpu/schedule.cpp gpu/stage.cpp gpu/workgroup.cpp
    ir/builder.cpp ir/listing.cpp ir/value.cpp
    plan/accumulate.cpp plan/checks.cpp plan/fuse_multiply_adds.cpp plan/group.cpp plan/hazards.cpp
    plan/hoist.cpp plan/inline.cpp plan/inliner.cpp plan/masks.cpp plan/narrow.cpp plan/pairwise.cpp
    plan/plan.cpp plan/recompute.cpp plan/rows.cpp plan/simplify.cpp plan/slots.cpp plan/versions.cpp plan/windows.cpp
  USES arrayjit_language arrayjit_plugin_api)
