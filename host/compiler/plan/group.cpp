#include <bitset>
#include <numeric>
#include <set>

#include "compiler/plan/passes.hpp"
#include "compiler/plan/rows.hpp"

namespace arrayjit::compiler {
namespace {

/// Longer kernels gain little, and compilers take more than linear time over them.
constexpr std::size_t most_grouped_statements = 16;
constexpr double most_grouped_code = 2400;
/// A group stays within one stretch of this many statements, and so does the search for cycles that each merger needs.
constexpr std::size_t stretch = 1024;

using Positions = std::set<std::size_t>;

/// Merges statements into groups without making a cycle of their dependences.
class Grouper {
public:
  Grouper(Program& program, const Statements& statements, const Products& products, const Target& target,
          const Heuristics& heuristics)
      : program_(program),
        statements_(statements),
        target_(target),
        heuristics_(heuristics),
        earlier_(statements.size()),
        later_(statements.size()),
        leader_(statements.size()) {
    std::iota(leader_.begin(), leader_.end(), 0);
    find_dependences();
    for (const std::size_t at : leader_) clusters_.push_back({{at}, make_group({at})});
    for (const auto& [at, product] : products) clusters_[at].group.product = product;
  }

  /// Puts every statement that touches `array` into one group, if that is possible and pays.
  void fuse_around(ArrayId array) {
    Positions leaders;
    if (users_[array].size() > most_grouped_statements) return;
    for (const std::size_t at : users_[array]) leaders.insert(leader_[at]);
    if (leaders.size() < 2) return;
    const std::size_t start = *leaders.begin() / stretch * stretch;
    if (*leaders.rbegin() >= start + stretch) return;
    const auto between = reachable(leaders, later_, start) & reachable(leaders, earlier_, start);
    for (std::size_t offset = 0; offset < stretch; ++offset) {
      if (between[offset]) leaders.insert(leader_[start + offset]);
    }

    Positions members;
    auto allowed_row_bytes = static_cast<double>(target_.l2_bytes);
    for (const std::size_t leader : leaders) {
      if (clusters_[leader].group.product) return;
      members.insert(clusters_[leader].members.begin(), clusters_[leader].members.end());
      allowed_row_bytes = std::max(allowed_row_bytes, largest_row(clusters_[leader].group));
    }
    if (members.size() > most_grouped_statements) return;
    const auto sorts = [&](std::size_t at) { return program_[statements_[at].value].op == Op::sort; };
    if (std::ranges::any_of(members, sorts)) return;
    double code = 0;
    for (const std::size_t at : members) code += code_size(program_, statements_[at].value);
    if (code > most_grouped_code) return;
    Group merged = make_group(members);
    // Larger arrays were fused first. A smaller one must not cost them the rows that made them fit.
    if (largest_row(merged) > std::max(allowed_row_bytes, row_bytes(merged, array))) return;
    if (!heuristics_.suits_one_kernel(program_, target_, merged)) return;

    for (const std::size_t leader : leaders) clusters_[leader] = {};
    for (const std::size_t at : members) leader_[at] = *members.begin();
    clusters_[*members.begin()] = {members, std::move(merged)};
  }

  /// The groups, each after all that it depends on, and otherwise in the order of their statements.
  std::vector<Group> finish() {
    std::map<std::size_t, Positions> waits_for;
    Positions ready;
    for (const std::size_t leader : Positions(leader_.begin(), leader_.end())) {
      waits_for[leader] = neighbours(leader, earlier_);
      if (waits_for[leader].empty()) ready.insert(leader);
    }
    std::vector<Group> groups;
    while (!ready.empty()) {
      const std::size_t leader = ready.extract(ready.begin()).value();
      groups.push_back(std::move(clusters_[leader].group));
      for (const std::size_t next : neighbours(leader, later_)) {
        waits_for[next].erase(leader);
        if (waits_for[next].empty()) ready.insert(next);
      }
    }
    return groups;
  }

private:
  using Edges = std::vector<Positions>;

  struct Cluster {
    Positions members;
    Group group;
  };

  void find_dependences() {
    std::map<ArrayId, std::size_t> last_writer;
    std::map<ArrayId, Positions> readers;  // Since the last write.
    for (std::size_t at = 0; at < statements_.size(); ++at) {
      const ArrayId target = statements_[at].target;
      std::set<ArrayId> touched{target};
      for (const ExprId load : loads_in(program_, statements_[at])) touched.insert(program_[load].array());
      earlier_[at] = std::move(readers[target]);
      for (const ArrayId array : touched) {
        if (last_writer.contains(array)) earlier_[at].insert(last_writer[array]);
        readers[array].insert(at);
        users_[array].insert(at);
      }
      readers[target].clear();
      last_writer[target] = at;
      for (const std::size_t before : earlier_[at]) later_[before].insert(at);
    }
  }

  Positions neighbours(std::size_t leader, const Edges& edges) {
    Positions found;
    for (const std::size_t at : clusters_[leader].members) {
      for (const std::size_t other : edges[at]) found.insert(leader_[other]);
    }
    found.erase(leader);
    return found;
  }

  /// For each statement of the stretch at `start`, whether its cluster is one of these or lies beyond them.
  std::bitset<stretch> reachable(const Positions& leaders, const Edges& edges, std::size_t start) {
    std::bitset<stretch> found;
    std::vector<std::size_t> pending(leaders.begin(), leaders.end());
    while (!pending.empty()) {
      const std::size_t leader = leader_[pending.back()];
      pending.pop_back();
      if (leader < start || leader >= start + stretch || found[leader - start]) continue;
      for (const std::size_t at : clusters_[leader].members) {
        found[at - start] = true;
        for (const std::size_t next : edges[at]) pending.push_back(next);
      }
    }
    return found;
  }

  Group make_group(const Positions& members) {
    Statements chosen;
    for (const std::size_t at : members) chosen.push_back(statements_[at]);
    Group group = align_rows(program_, std::move(chosen));
    for (const Statement& statement : group.statements) {
      const Positions& users = users_[statement.target];
      const bool stays_inside = std::includes(members.begin(), members.end(), users.begin(), users.end());
      if (stays_inside && members.size() > 1 && program_.arrays[statement.target].role == Role::tmp &&
          !contains(group.locals, statement.target)) {
        group.locals.push_back(statement.target);
      }
    }
    return group;
  }

  double row_bytes(const Group& group, ArrayId array) const {
    const language::ArrayDecl& declared = program_.arrays[array];
    auto bytes = static_cast<double>(size_of(declared.type));
    for (const std::int64_t size : declared.shape) bytes *= static_cast<double>(size);
    return bytes / iterations(program_, group.rows);
  }

  double largest_row(const Group& group) const {
    double largest = 0;
    for (const ArrayId local : group.locals) largest = std::max(largest, row_bytes(group, local));
    return largest;
  }

  Program& program_;
  const Statements& statements_;
  const Target& target_;
  const Heuristics& heuristics_;
  Edges earlier_;
  Edges later_;
  std::map<ArrayId, Positions> users_;
  std::vector<std::size_t> leader_;  ///< For each statement, the first of its cluster.
  std::vector<Cluster> clusters_;    ///< By leader. The others are empty.
};

}  // namespace

std::vector<Group> group_statements(Program& program, const Statements& statements, const Products& products,
                                    const Target& target, const Heuristics& heuristics) {
  std::vector<const Statement*> by_size;
  for (const Statement& statement : statements) by_size.push_back(&statement);
  std::stable_sort(by_size.begin(), by_size.end(), [&](const Statement* a, const Statement* b) {
    return iterations(program, a->indices) > iterations(program, b->indices);
  });
  Grouper grouper(program, statements, products, target, heuristics);
  for (const Statement* statement : by_size) grouper.fuse_around(statement->target);
  return grouper.finish();
}

}  // namespace arrayjit::compiler
