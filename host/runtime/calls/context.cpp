#include "runtime/calls/context.hpp"

#include <fmt/core.h>

#include <set>

#include "arrayjit/error.hpp"
#include "core/nearest.hpp"

namespace arrayjit::runtime {

/// Drops the ancestors one by one, since a long line of them would overflow the stack if each dropped the next.
Context::~Context() {
  while (parent.use_count() == 1) parent = std::shared_ptr(parent->parent);
}

std::shared_ptr<const DeviceArray> Context::find(std::string_view name) const {
  for (const Context* context = this; context != nullptr; context = context->parent.get()) {
    if (const auto found = context->own.find(name); found != context->own.end()) return found->second;
  }
  return nullptr;
}

std::shared_ptr<const DeviceArray> Context::at(std::string_view name) const {
  if (auto found = find(name)) return found;
  throw Error(fmt::format("the context has no array '{}'{}", name, did_you_mean(name, names())));
}

std::vector<std::string> Context::names() const {
  std::set<std::string> all;
  for (const Context* context = this; context != nullptr; context = context->parent.get()) {
    for (const auto& [name, array] : context->own) all.insert(name);
  }
  return {all.begin(), all.end()};
}

std::shared_ptr<const Context> child_of(std::shared_ptr<const Context> parent, Context::Arrays arrays) {
  std::shared_ptr<Stream> stream = parent->stream;
  return std::make_shared<const Context>(std::move(stream), std::move(arrays), std::move(parent));
}

}  // namespace arrayjit::runtime
