#pragma once

#include "compiler/order/ranks.hpp"
#include "compiler/plan/plan.hpp"

/// The passes from a routine's statements to its plan, in the order they run.
namespace arrayjit::compiler {

/// Turns each run-time check into a statement that records its failure in `status`. No expression can fail after this,
/// so later passes may move, copy or drop any of them; loads that might stray are guarded as they are emitted.
void extract_checks(Program& program, Statements& statements, ArrayId status);

/// Makes `logsumexp` and `var` two passes over their terms, which are stored if they are costly. Over a range that
/// grows or shrinks, a `var` becomes running sums instead, and a `logsumexp` stays as it is if a later pass `will_scan`
/// it.
void expand_statistics(Program& program, Statements& statements, bool will_scan);

/// For nests: the same two passes over any range, with no further statements.
void expand_statistics_in_place(Program& program, Statements& statements);

/// Replaces each sort by a formula, which may read the result of an ordering. Sorts of the same values share one.
order::Orderings lower_sorts(Program& program, Statements& statements, const Target& target);

/// Drops the loop over an index that a sum's terms must equal something. `sum[k](where(k == at[n], x[n, k], 0))`
/// becomes a read, and `y[v] = sum[n](x[n] == v)` an update at `x[n]`. Where the mask is a float factor, the NaN
/// that the other terms would have brought is added back. It runs again after inlining, for masks with names.
void solve_equalities(Program& program, Statements& statements, const Target& target);

/// Splits a sum of three or more factors into sums of two, nested in the order that multiplies least, unless one
/// factor has every index.
void contract_pairwise(Program& program, Statements& statements);

/// Makes a reduction over a masked window of constant width, such as `j <= i and j > i - 9`, one over offsets from its
/// start. A wide band of a product is left to its schedule.
void offset_narrow_bands(Program& program, Statements& statements);

/// Folds integers whose value is known, drops empty statements and indices that take one value, writes out short
/// reductions, and masks the terms past a dependent limit, after which the limit is only a chance to stop early.
void simplify(Program& program, Statements& statements);

/// Turns an update at subscripts that wrap around a whole axis, as in `y[(i + 1) % N] += x[i]`, into one that reads the
/// other way round, and so cannot collide.
void invert_rotations(Program& program, Statements& statements);

/// Runs before inlining, so that a product with a name is rounded alike for all of its readers.
void fuse_multiply_adds(Program& program, Statements& statements);

/// Where an array is overwritten whole, gives its earlier values an intermediate of their own, which can be inlined.
void separate_versions(Program& program, Statements& statements);

/// Turns an assignment to part of an array, such as its diagonal, into one to all of it that keeps the rest. False if
/// it is whole already, or if its indices cannot be read off its subscripts.
bool assign_by_cases(Program& program, Statement& statement);

/// Drops the statements whose intermediates nothing reads.
void remove_dead_statements(Program& program, Statements& statements);

/// Computes a reduction over a growing or shrinking range in linear time: the total of each block of terms, the same
/// reduction over those, and then a scan through each block. It runs again after inlining, for masks with names. True
/// if it has added statements.
bool scan_running_reductions(Program& program, Statements& statements, const Target& target);

/// Gives a start or a limit to each reduction whose terms a mask such as `where(j <= i, x, -inf)` makes idle outside a
/// range, even through intermediates. What those terms would still have done, which is to bring a NaN, is added back.
void limit_masked_reductions(Program& program, Statements& statements, const Target& target);

/// Steps a sum over just the terms that pass a mask such as `(i - r) % 2 == 0`, as in a transposed convolution. The NaN
/// that the others would have brought is added back.
void skip_indivisible_terms(Program& program, Statements& statements);

/// Makes zero of the subnormal weights of a softmax, where they are only multiplied and summed. Intel's processors take
/// a hundred times as long over such a product.
void flush_faint_weights(Program& program, Statements& statements);

/// Gives a statement of its own to each costly subexpression that would be computed many times over.
void hoist_invariants(Program& program, Statements& statements);

/// Replaces the loads of an intermediate by its formula, where that is cheap or is needed once for each element.
void inline_producers(Program& program, Statements& statements, Inlined& inlined);

/// Computes a reduction of gathered rows, such as `sum[d](h[at[e], d] * w[d, o])`, once for each row of the table if
/// that has far fewer, and gathers the results. True if it did so: what is left may then be cheap enough to inline.
bool reduce_before_gathering(Program& program, Statements& statements);

/// Stores a formula that a reduction reads through overlapping windows, such as the padded or clamped input of a
/// convolution, so that it is computed once and not once for each window. GPUs compute such operands a tile at a time
/// instead.
/// It runs before hoisting too, which would take the formula apart.
void store_windowed_operands(Program& program, Statements& statements);

/// Packs the narrow operands of a sum such as `sum[k](popcount(a[i, k] ^ b[j, k]))` into words, if each is reused.
void count_bits_by_words(Program& program, Statements& statements);

/// Looks up a costly function of one byte, such as a gamma curve, in a table of its 256 values.
void tabulate_bytes(Program& program, Statements& statements);

/// Copies the operands of a reduction over many tiny axes to arrays with a few long ones, which suit register tiles.
void merge_tiny_axes(Program& program, Statements& statements);

/// Computes one triangle of a reduction that is symmetric in two indices, and reads the other from it.
void mirror_symmetric_reductions(Program& program, Statements& statements);

/// Makes each ordering's stand-in a sort again, of the formula of its keys if its kernel can compute them.
void fuse_keys(Program& program, Statements& statements, const Target& target, const order::Orderings& orderings);

/// Adds a copy wherever a statement might read an element that it has already overwritten.
void break_hazards(Program& program, Statements& statements);

/// Counts an index in two where subscripts divide it, as in `x[i // 4, i % 4]`, so that they step evenly again.
/// A GPU's threads each work out their own address, and have no need of it.
void split_by_divisors(Program& program, Statements& statements);

/// Writes out the few fields of a packed element in each term of a sum, as of `(q[o, k // 2] >> 4 * (k % 2)) * x[k]`,
/// so that vectors run along the elements. The other operands are copied, to lie field by field.
void unroll_fields(Program& program, Statements& statements, const Target& target);

/// Does in i32 the integer arithmetic that fits, which then fills the same vector lanes as f32, and in f32 the sums of
/// products that are exact there.
void narrow_integers(Program& program, Statements& statements, const Target& target);

/// Combines the float updates that land on one element apart from it, with enough precision for any number of them.
void accumulate_collisions(Program& program, Statements& statements, const Target& target);

/// Makes colliding updates of elements too narrow for atomics in a wider copy, narrowing each step as the target would.
void widen_atomic_updates(Program& program, Statements& statements);

/// By the positions of their statements.
using Products = std::map<std::size_t, Product>;

/// Offers the plugin each sum of two factors that is a matrix product, if it is large enough to repay storing what
/// might have been fused with it. One that is accepted gets a statement of its own, and so does each factor that is not
/// yet a matrix in memory.
Products offer_products(Program& program, Statements& statements, const Target& target);

/// Gathers the statements that can share a loop over rows, largest intermediates first. Products stay alone.
std::vector<Group> group_statements(Program& program, const Statements& statements, const Products& products,
                                    const Target& target, const Heuristics& heuristics);

/// The passes from `fuse_keys` to `group_statements`, in one.
using Grouping = std::function<std::vector<Group>(Statements)>;

/// Groups the statements, and does so again after inlining each intermediate that the groups would store though it
/// dwarfs the routine's own data. The larger it is, the more work that may add.
std::vector<Group> recompute_oversized(Program& program, const Statements& statements, const Grouping& group,
                                       Inlined& inlined);

/// Gives each stand-in's group its ordering.
void attach_orderings(Program& program, std::vector<Group>& groups, const order::Orderings& orderings);

/// Gives a group of its own to each reduction whose terms are to be folded in blocks, and leaves their merging in its
/// place. This is Halide's rfactor.
void split_reductions(Program& program, std::vector<Group>& groups, const Target& target, const Heuristics& heuristics);

/// Notes which elements of each intermediate its readers use, where their masks say ranges.
void find_needed_elements(Program& program, std::vector<Group>& groups, const SoleUses& later);

}  // namespace arrayjit::compiler
