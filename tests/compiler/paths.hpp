#pragma once

#include <set>
#include <string_view>
#include <vector>

#include "compiler/pipeline.hpp"

namespace arrayjit::testing {

/// The actions of one kind in a tree of steps, outermost first.
template <typename Action>
std::vector<Action> actions_in(const compiler::cpu::Steps& steps) {
  std::vector<Action> found;
  for (const compiler::cpu::Step& step : steps) {
    if (const auto* action = std::get_if<Action>(&step.action)) found.push_back(*action);
    for (const Action& inner : actions_in<Action>(step.body)) found.push_back(inner);
  }
  return found;
}

using Paths = std::set<std::string_view>;

/// Names for the ways in which a program's plans and schedules differ from plain loops.
Paths paths_of(const compiler::ScheduledProgram& scheduled);

}  // namespace arrayjit::testing
