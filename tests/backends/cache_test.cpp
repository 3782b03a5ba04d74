#include "backends/cache.hpp"

#include <doctest/doctest.h>

#include <chrono>
#include <future>
#include <set>

#include "plugins/harness.hpp"
#include "scratch.hpp"

namespace arrayjit::backends {
namespace {

namespace fs = std::filesystem;

std::string key_of(int number) { return cache_key({}, std::to_string(number)); }

struct CacheFolder {
  explicit CacheFolder(std::uint64_t max_bytes = 1 << 20) : cache({directory, max_bytes}, {LogLevel::error}) {}

  static std::string entry(int number) { return "a/b/" + key_of(number) + ".kernel"; }

  Scratch scratch;
  fs::path directory = scratch / "a/b";
  KernelCache cache;
};

}  // namespace

TEST_CASE("the cache gives back what was stored, from files that are private") {
  const CacheFolder folder;
  const std::string code("a\0b", 3);
  CHECK_FALSE(folder.cache.find(key_of(1)).has_value());
  folder.cache.store(key_of(1), code);
  CHECK(folder.cache.find(key_of(1)) == code);
  CHECK(status(folder.directory).permissions() == fs::perms::owner_all);
  CHECK(status(folder.scratch / CacheFolder::entry(1)).permissions() ==
        (fs::perms::owner_read | fs::perms::owner_write));
}

TEST_CASE("the key changes with every part of a module, and with the fingerprint") {
  aj_instruction shuffle{.op = AJ_OP_SHUFFLE, .type = AJ_F32, .lanes = 2, .operands = {}, .reserved = 0, .imm = 1};
  std::uint8_t lanes[] = {0, 1, 2};
  aj_kernel kernel{sizeof(aj_kernel), "a", &shuffle, lanes, 1, 0, 0, 0, 0};
  const aj_kernel* kernels[] = {&kernel, &kernel};
  aj_module module{sizeof(aj_module), kernels, 1, 0};

  std::set<std::string> keys = {cache_key(module, "one"), cache_key(module, "other")};
  const auto is_new = [&] { return keys.insert(cache_key(module, "one")).second; };
  CHECK(keys.size() == 2);
  CHECK_FALSE(is_new());
  CHECK((++lanes[2], is_new()));
  CHECK((++shuffle.operands[3], is_new()));
  CHECK((++kernel.scratch_bytes, is_new()));
  CHECK((kernel.hint = "b", is_new()));
  CHECK((++module.kernel_count, is_new()));
}

TEST_CASE("an entry that is cut short, altered or renamed is not used, and can be replaced") {
  const CacheFolder folder;
  folder.cache.store(key_of(1), "first");
  folder.cache.store(key_of(2), "other");
  const std::string sound = folder.scratch.read(CacheFolder::entry(1));
  const std::string cut = sound.substr(0, sound.size() - 1);
  for (const std::string& damaged : {std::string(), cut, cut + "x", folder.scratch.read(CacheFolder::entry(2))}) {
    folder.scratch.write(CacheFolder::entry(1), damaged);
    CHECK_FALSE(folder.cache.find(key_of(1)).has_value());
  }
  folder.cache.store(key_of(1), "again");
  CHECK(folder.cache.find(key_of(1)) == "again");
}

TEST_CASE("nothing is loaded from a file or a directory that others can write") {
  const CacheFolder folder;
  folder.cache.store(key_of(1), "code");
  for (const fs::path& path : {folder.directory, folder.scratch / CacheFolder::entry(1)}) {
    for (const fs::perms writable : {fs::perms::group_write, fs::perms::others_write}) {
      permissions(path, writable, fs::perm_options::add);
      CHECK_FALSE(folder.cache.find(key_of(1)).has_value());
      permissions(path, writable, fs::perm_options::remove);
      CHECK(folder.cache.find(key_of(1)) == "code");
    }
  }
  permissions(folder.directory, fs::perms::all);
  folder.cache.store(key_of(2), "code");
  CHECK(folder.cache.usage().entries == 1);
}

TEST_CASE("the cache stays under its limit by evicting what was least recently used") {
  const CacheFolder folder(4000);
  const std::string code(1000, 'x');
  for (int number = 0; number < 3; ++number) {
    folder.cache.store(key_of(number), code);
    last_write_time(folder.scratch / CacheFolder::entry(number),
                    fs::file_time_type::clock::now() - std::chrono::hours(9 - number));
  }
  CHECK(folder.cache.find(key_of(0)).has_value());
  folder.cache.store(key_of(3), code);
  folder.cache.store(key_of(4), std::string(5000, 'x'));
  CHECK(folder.cache.usage().bytes <= 4000);
  for (int number = 0; number < 5; ++number) {
    CHECK(folder.cache.find(key_of(number)).has_value() == (number != 1 && number != 4));
  }
}

TEST_CASE("an entry that would fill the cache does not evict the rest") {
  const CacheFolder folder(4000);
  folder.cache.store(key_of(1), "code");
  folder.cache.store(key_of(2), std::string(3900, 'x'));
  CHECK(folder.cache.find(key_of(1)) == "code");
}

TEST_CASE("the limit holds when entries are too small for each to prompt a check") {
  const CacheFolder folder(60'000);
  for (int number = 0; number < 1500; ++number) folder.cache.store(key_of(number), std::string(60, 'x'));
  CHECK(folder.cache.usage().bytes <= 60'000);
  CHECK(folder.cache.usage().bytes > 50'000);
}

TEST_CASE("clearing removes entries, finished or not, and no other file") {
  const CacheFolder folder;
  CHECK(folder.cache.clear().entries == 0);
  folder.cache.store(key_of(1), "code");
  folder.scratch.write(CacheFolder::entry(2) + ".unfinished-a1B2c3", "unfinished");
  const std::vector<std::string> others = {"a/b/notes.kernel", CacheFolder::entry(1) + ".backup",
                                           CacheFolder::entry(1) + "s.txt"};
  for (const std::string& name : others) folder.scratch.write(name, "mine");
  CHECK(folder.cache.clear().entries == 2);
  CHECK(folder.cache.usage().bytes == 0);
  for (const std::string& name : others) CHECK(folder.scratch.read(name) == "mine");
}

TEST_CASE("readers never see an entry half written") {
  const CacheFolder folder;
  const std::string code(100'000, 'x');
  const auto misses = [&] {
    int count = 0;
    for (int round = 0; round < 30; ++round) {
      folder.cache.store(key_of(1), code);
      count += folder.cache.find(key_of(1)) != code;
    }
    return count;
  };
  std::future<int> other = std::async(std::launch::async, misses);
  CHECK(misses() + other.get() == 0);
}

TEST_CASE("a cache that cannot be made does not stop a compile") {
  const Scratch scratch;
  const testing::Machine machine("cc", {}, scratch.write("a file", "") / "cache");
  CHECK(testing::stored_by(machine.load(testing::storing(3))) == 3);
}

}  // namespace arrayjit::backends
