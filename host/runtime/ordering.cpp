#include "runtime/ordering.hpp"

#include <algorithm>
#include <mutex>

#include "runtime/timeline.hpp"

namespace arrayjit::runtime {
namespace {

/// No `Mutex`, which would slow each launch: a stream that is submitting has a delay already.
std::mutex order_mutex;

using Touched = std::span<const std::shared_ptr<Storage>>;

std::pair<Touched, Touched> reads_and_writes(const Command& command) {
  if (const auto* run = std::get_if<RunCommand>(&command)) return {run->list->reads, run->list->writes};
  if (const auto* custom = std::get_if<CustomCommand>(&command)) return {custom->run->reads, custom->run->writes};
  if (const auto* copy = std::get_if<CopyCommand>(&command)) return {{&copy->from, 1}, {&copy->to, 1}};
  return {};
}

/// A failure that has been cleared no longer spreads.
Dependency on_result_of(const Ticket& write) {
  return {write, write.timeline && !write.timeline->is_cleared(write.number)};
}

/// Spares the shared pointer's count where the stream is the same, as it nearly always is.
void set_ticket(Ticket& place, const Ticket& ticket) {
  if (place.timeline != ticket.timeline) place.timeline = ticket.timeline;
  place.number = ticket.number;
}

class Admitter {
public:
  Admitter(Task& task, const Ticket& ticket) : task_(task), ticket_(ticket) {}

  void read(Usage& usage) {
    if (is_foreign(usage.write, usage) && !usage.write.timeline->has_succeeded(usage.write.number)) {
      task_.dependencies.push_back(on_result_of(usage.write));
    }
    const auto own = std::find_if(usage.reads.begin(), usage.reads.end(),
                                  [&](const Ticket& read) { return read.timeline == ticket_.timeline; });
    if (own != usage.reads.end()) {
      own->number = ticket_.number;
    } else {
      std::erase_if(usage.reads, [](const Ticket& read) { return read.timeline->is_known_finished(read.number); });
      usage.reads.push_back(ticket_);
    }
    task_.others_will_wait = task_.others_will_wait || usage.crosses_streams;
  }

  void write(Usage& usage) {
    follow(usage.write, usage);
    std::erase_if(usage.reads, [&](const Ticket& read) { return follow(read, usage); });
    set_ticket(usage.write, ticket_);
    task_.others_will_wait = task_.others_will_wait || usage.crosses_streams;
  }

private:
  bool is_foreign(const Ticket& other, Usage& usage) const {
    if (!other.timeline || other.timeline == ticket_.timeline) return false;
    if (other.timeline->has_queue()) usage.crosses_streams = true;
    return true;
  }

  /// Comes after `other` whether or not that succeeds. False if the stream's own order sees to it.
  bool follow(const Ticket& other, Usage& usage) {
    if (!is_foreign(other, usage)) return false;
    if (!other.timeline->is_known_finished(other.number)) task_.dependencies.push_back({other, false});
    return true;
  }

  Task& task_;
  const Ticket& ticket_;
};

}  // namespace

Admission admit(Task& task, const Ticket& ticket, const Loan* merged) {
  const auto [reads, writes] = reads_and_writes(task.command);
  const std::lock_guard lock(order_mutex);
  for (const std::shared_ptr<Storage>& storage : writes) {
    if (std::shared_ptr<Loan> loan = storage->usage.loan.lock()) return {.lent = storage, .loan = std::move(loan)};
  }

  Admitter admitter(task, ticket);
  if (merged != nullptr) {
    std::get<RunCommand>(task.command).merged = merged->storage;
    admitter.read(merged->storage->usage);
    // No one asked for this copy, so whoever clears a failure that covers it does not know that it is spoilt.
    if (merged->is_copy) task.dependencies.push_back({merged->storage->usage.write, true});
  }
  for (const std::shared_ptr<Storage>& storage : reads) admitter.read(storage->usage);
  Admission admission;
  for (const std::shared_ptr<Storage>& storage : writes) {
    admitter.write(storage->usage);
    if (const auto& mirror = storage->usage.mirror)
      admission.mirrorings.push_back({AJ_COPY_TO_HOST, mirror, storage, storage->bytes});
  }
  return admission;
}

std::shared_ptr<Loan> lend(const std::shared_ptr<Storage>& storage) {
  const std::lock_guard lock(order_mutex);
  std::shared_ptr<Loan> loan = storage->usage.loan.lock();
  if (!loan) storage->usage.loan = loan = std::make_shared<Loan>(Loan{storage});
  return loan;
}

void end_loan(const std::shared_ptr<Loan>& loan, std::shared_ptr<Storage> copy) {
  const std::lock_guard lock(order_mutex);
  if (loan->is_copy) return;
  loan->storage->usage.loan.reset();
  *loan = {std::move(copy), true};
}

std::shared_ptr<Storage> make_hosted(Storage& storage, std::shared_ptr<Storage> mirror) {
  const ForkDelay delay;
  const std::lock_guard lock(order_mutex);
  Usage& usage = storage.usage;
  if (!std::exchange(usage.is_hosted, true)) usage.mirror = std::move(mirror);
  return usage.mirror && !usage.mirror->usage.write.timeline ? usage.mirror : nullptr;
}

std::pair<std::shared_ptr<Storage>, Dependency> find_mirror(const std::shared_ptr<Storage>& storage) {
  const ForkDelay delay;
  const std::lock_guard lock(order_mutex);
  if (!storage->usage.is_hosted) return {};
  const std::shared_ptr<Storage>& mirror = storage->usage.mirror ? storage->usage.mirror : storage;
  return {mirror, on_result_of(mirror->usage.write)};
}

}  // namespace arrayjit::runtime
