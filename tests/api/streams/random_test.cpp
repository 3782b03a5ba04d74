#include <cstring>
#include <deque>
#include <optional>
#include <random>

#include "api/streams/rig.hpp"

namespace arrayjit {
namespace {

// Each routine mixes its inputs in a way that depends on their order, so that one misplaced command shows at the end.
constexpr const char* mixer = R"(
in x: i64[32]; in ids: i32[32]; inout y: i64[32]; inout total: i64[32]; index k < 100
routine mix { y[i] = 3 * y[i] + x[31 - i] + k }
routine replace { y[i] = x[i] - k }
routine shuffle { y[i] = 7 * y[i] + x[ids[i]] }
routine fold { y[i] = 5 * y[i] + merged(x[i]) }
routine tally { total[i] += x[i] }
)";

constexpr std::size_t length = 32;
constexpr std::size_t buffers_per_device = 3;

/// Unsigned, to wrap as the kernels do.
using Words = std::array<std::uint64_t, length>;

constexpr std::array<int, length> shuffled_ids = [] {
  std::array<int, length> ids{};
  for (std::size_t i = 0; i < length; ++i) ids[i] = static_cast<int>((5 * i + 3) % length);
  return ids;
}();

Array array_from(const Words& words) { return array_of(Values(words.begin(), words.end())); }

Words words_in(const Array& array) {
  Words words{};
  std::memcpy(words.data(), array.data(), sizeof words);
  return words;
}

Words words_in(const Buffer& buffer) {
  const Array array(DType::i64, {length});
  buffer.device().copy(array, buffer);
  return words_in(array);
}

const Module& mixer_on(const Rig& rig) {
  thread_local std::map<const Rig*, Module> modules;  // As the rigs are.
  if (!modules.contains(&rig)) modules.emplace(&rig, rig.backend.compile(mixer));
  return modules.at(&rig);
}

/// A device, with what all threads share there.
struct Site {
  Site(const Rig& rig, int ordinal, int stream_count) : device(rig.backend.device(ordinal)), module(mixer_on(rig)) {
    for (int made = 0; made < stream_count; ++made) streams.push_back(device.make_stream());
  }

  Device device;
  Module module;
  Buffer total = device.allocate(DType::i64, {length});
  std::vector<Stream> streams;
};

/// One thread's random commands, and what running them one at a time would give. Threads share all streams and add to
/// the same totals, but have their own buffers and merge on different streams, so no result depends on how they
/// interleave.
class Schedule {
public:
  Schedule(const std::vector<Site>& sites, unsigned seed, std::size_t thread, std::size_t threads)
      : random_(seed), totals_(sites.size()) {
    for (std::size_t site = 0; site < sites.size(); ++site) {
      const std::size_t first = cells_.size();
      for (std::size_t made = 0; made < buffers_per_device; ++made) {
        const Words words = random_words();
        cells_.push_back({sites[site].device.place(array_from(words)), words});
      }
      for (const Stream& stream : sites[site].streams) {
        const bool may_merge = merge_buffers_.size() % threads == thread;
        merge_buffers_.emplace_back();
        for (std::size_t x = 0; x < buffers_per_device; ++x) {
          const std::size_t y = (x + 1 + below(buffers_per_device - 1)) % buffers_per_device;
          add_use(sites[site], stream,
                  {site, &cells_[first + x], &cells_[first + y], &merge_buffers_.back(), may_merge});
        }
      }
    }
  }

  void submit(int commands) {
    for (int command = 0; command < commands; ++command) {
      const Use& use = uses_[below(uses_.size())];
      const Use& other = uses_[below(uses_.size())];
      const std::size_t kind = below(100);
      if (kind < 40) {
        run_routine(use);
      } else if (kind < 60) {
        merge_or_fold(use, other);
      } else if (kind < 80) {
        transfer(use, other);
      } else if (kind < 88) {
        dawdle(use);
      } else if (kind < 98) {
        observe(use);
      } else {
        copy_and_wait(use, other);
      }
    }
  }

  /// Once all streams are idle: how many values differ from those of a serial run.
  int mismatches() const {
    int count = mismatches_;
    for (const Cell& cell : cells_) count += words_in(cell.buffer) != cell.expected ? 1 : 0;
    for (const Sighting& sighting : sightings_) {
      count +=
          (sighting.by_task ? *sighting.by_task : words_in(sighting.cell.buffer)) != sighting.cell.expected ? 1 : 0;
    }
    return count;
  }

  const Words& added_to_total(std::size_t site) const { return totals_[site]; }

private:
  struct Cell {
    Buffer buffer;
    Words expected;
  };

  struct MergeBuffer {
    std::optional<Words> expected;
    Merge how = Merge::copy;
  };

  struct Roles {
    std::size_t site;
    Cell* x;
    Cell* y;
    MergeBuffer* merge_buffer;
    bool may_merge;
  };

  /// The routines, on one stream and two of its device's buffers.
  struct Use : Roles, Linked {};

  /// A buffer's value part of the way through.
  struct Sighting {
    Cell cell;
    std::optional<Words> by_task = {};
  };

  std::size_t below(std::size_t limit) { return random_() % limit; }

  Words random_words() {
    Words words{};
    for (std::uint64_t& word : words) word = random_();
    return words;
  }

  void add_use(const Site& site, const Stream& stream, const Roles& roles) {
    const Context shared = Context(stream).with("ids", view(shuffled_ids.data(), {length})).with("total", site.total);
    uses_.push_back({roles, site.module.link(shared.with("x", roles.x->buffer).with("y", roles.y->buffer))});
  }

  void run_routine(const Use& use) {
    const Words& x = use.x->expected;
    Words& y = use.y->expected;
    const auto k = static_cast<std::int64_t>(below(100));
    const std::size_t kind = below(8);
    if (kind < 4) {
      use.routines.at("mix").run({k});
      for (std::size_t i = 0; i < length; ++i) y[i] = 3 * y[i] + x[length - 1 - i] + k;
    } else if (kind < 5) {
      use.routines.at("replace").run({k});
      for (std::size_t i = 0; i < length; ++i) y[i] = x[i] - k;
    } else if (kind < 6) {
      use.routines.at("shuffle").run();
      for (std::size_t i = 0; i < length; ++i) y[i] = 7 * y[i] + x[shuffled_ids[i]];
    } else {
      use.routines.at("tally").run();
      for (std::size_t i = 0; i < length; ++i) totals_[use.site][i] += x[i];
    }
  }

  void merge_or_fold(const Use& use, const Use& source) {
    if (!use.may_merge) return;
    auto& [merged, how] = *use.merge_buffer;
    if (!merged || below(3) == 0) {
      how = below(2) == 0 ? Merge::copy : Merge::streaming;
      use.context.merge_from(source.context, "x", how);
      merged = source.x->expected;
      if (below(2) == 0) return;  // So that the source may be overwritten first.
    }
    use.routines.at("fold").run();
    for (std::size_t i = 0; i < length; ++i) use.y->expected[i] = 5 * use.y->expected[i] + (*merged)[i];
    if (how == Merge::streaming) merged.reset();
  }

  void transfer(const Use& use, const Use& source) {
    if (below(3) == 0) {
      use.y->expected = random_words();
      use.context.from_host("y", array_from(use.y->expected));
    } else {
      use.context.copy_from(source.context, "y");
      use.y->expected = source.y->expected;
    }
  }

  /// Lets the other streams get ahead of this one, if nothing stops them.
  void dawdle(const Use& use) {
    use.context.stream().host_task([turns = below(8)] {
      for (std::size_t turn = 0; turn < turns; ++turn) std::this_thread::yield();
    });
  }

  /// Generated kernels are hidden from ThreadSanitizer, but these copies and tasks are not.
  void observe(const Use& use) {
    const Array window(DType::i64, {length});
    const Context watcher = use.context.with("y", window);
    watcher.copy_from(use.context, "y");
    Sighting& sighting = sightings_.emplace_back(Sighting{{watcher.at("y"), use.y->expected}});
    if (!watcher.stream().device().uses_host_memory()) return;
    watcher.stream().host_task([&sighting, window] { sighting.by_task = words_in(window); });
  }

  void copy_and_wait(const Use& use, const Use& source) {
    const Device device = use.y->buffer.device();
    const std::size_t kind = below(4);
    if (kind == 0) {
      device.copy(use.y->buffer, source.x->buffer);
      use.y->expected = source.x->expected;
    } else if (kind == 1) {
      use.y->expected = random_words();
      device.copy(use.y->buffer, array_from(use.y->expected));
    } else {
      mismatches_ +=
          (kind == 2 ? words_in(use.y->buffer) : words_in(use.context.to_host("y"))) != use.y->expected ? 1 : 0;
    }
  }

  std::mt19937_64 random_;
  std::deque<Cell> cells_;
  std::deque<MergeBuffer> merge_buffers_;
  std::vector<Use> uses_;
  std::deque<Sighting> sightings_;
  std::vector<Words> totals_;
  int mismatches_ = 0;
};

void check_random_schedule(const Rig& rig, unsigned seed, std::size_t threads, int commands) {
  CAPTURE(seed);
  std::vector<Site> sites = {Site(rig, 0, 3)};
  if (seed % 2 == 1) {
    sites.emplace_back(rig_of(rig.scheduler, "discrete"), 1, 2);
    sites.emplace_back(rig_of(schedulers[seed / 6 % schedulers.size()], "queued"), 1, 1);
  }
  std::deque<Schedule> schedules;
  std::vector<std::future<void>> submitters;
  submitters.reserve(threads);
  for (std::size_t thread = 0; thread < threads; ++thread)
    schedules.emplace_back(sites, 100 * seed + thread, thread, threads);
  for (Schedule& schedule : schedules) {
    submitters.push_back(std::async(std::launch::async, &Schedule::submit, &schedule, commands));
  }
  for (std::future<void>& submitter : submitters) submitter.get();
  for (const Site& site : sites) site.device.await();

  for (const Schedule& schedule : schedules) CHECK(schedule.mismatches() == 0);
  for (std::size_t site = 0; site < sites.size(); ++site) {
    Words total{};
    for (const Schedule& schedule : schedules) {
      for (std::size_t i = 0; i < length; ++i) total[i] += schedule.added_to_total(site)[i];
    }
    CHECK(words_in(sites[site].total) == total);
  }
}

TEST_CASE("random schedules with no events give the results of running their commands one at a time") {
  unsigned seed = 0;
  on_every_backend([&](const Rig& rig) {
    for (int round = 0; round < 2; ++round) check_random_schedule(rig, seed++, 1, 600);
  });
}

TEST_CASE("random schedules from several threads at once give those results too") {
  unsigned seed = 1000;
  on_every_backend([&](const Rig& rig) {
    for (int round = 0; round < 2; ++round) check_random_schedule(rig, seed++, 3, 250);
  });
}

}  // namespace
}  // namespace arrayjit
