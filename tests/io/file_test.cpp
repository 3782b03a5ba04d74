#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <csignal>
#include <thread>

#include "arrayjit/internal.hpp"
#include "core/types.hpp"
#include "samples.hpp"

namespace arrayjit {
namespace {

namespace fs = std::filesystem;

const std::vector<std::string> binary_files{"x.npy", "x.NPZ", "x.safetensors"};

std::ptrdiff_t entries_in(const Scratch& scratch) { return std::distance(fs::directory_iterator(scratch.path()), {}); }

/// While it lives, writes fail past a few bytes, as on a full disk.
class FullDisk {
public:
  FullDisk() {
    getrlimit(RLIMIT_FSIZE, &usual_);
    const rlimit little{16, usual_.rlim_max};
    setrlimit(RLIMIT_FSIZE, &little);
  }
  ~FullDisk() {
    setrlimit(RLIMIT_FSIZE, &usual_);
    std::signal(SIGXFSZ, handler_);
  }

private:
  rlimit usual_{};
  void (*handler_)(int) = std::signal(SIGXFSZ, SIG_IGN);
};

TEST_CASE("every type comes back from every format") {
  const Scratch scratch;
  const Array bits = array_of<int>({1, 0, 1, 0, 1, 1}, {2, 3});
  for (const DType type : every_dtype) {
    for (const std::string name : {"x.npy", "x.npz", "x.safetensors", "x.csv", "x.TSV", "x.txt"}) {
      INFO(name_of(type), " in ", name);
      write_array(scratch / name, convert(bits, type));
      const Array array = read_array(scratch / name, {.type = type});
      CHECK(describe(array.dtype(), array.shape()) == describe(type, Shape{2, 3}));
      CHECK(elements_of<int>(array) == std::vector{1, 0, 1, 0, 1, 1});
    }
  }
}

TEST_CASE_TEMPLATE("complex arrays come back from every format that has their type", Part, float, double) {
  using Complex = std::complex<Part>;
  const Scratch scratch;
  const std::vector<Complex> values{0, 1, {Part{1} / 3, -1e-30F}, {-HUGE_VALF, 1e30F}};
  for (const std::string name : {"x.npy", "x.npz", "x.safetensors", "x.csv", "x.tsv", "x.txt"}) {
    INFO(name);
    if (name == "x.safetensors" && dtype_of<Complex>() == DType::c128) {
      CHECK_REFUSED(write_array(scratch / name, array_of(values)), "c128, which the format lacks: use .npz");
      continue;
    }
    write_array(scratch / name, array_of(values, {2, 2}));
    CHECK(elements_of<Complex>(read_array(scratch / name)) == values);
    CHECK_REFUSED(read_array(scratch / name, {.type = DType::f64}), "complex");
  }
}

TEST_CASE("binary formats keep scalars, empty arrays and strided arrays") {
  const Scratch scratch;
  const int data[]{1, 2, 3, 4};
  for (const std::string& name : binary_files) {
    for (const Array& array :
         {view(&data[1], {}), view<const int>(nullptr, {3, 0}), view(&data[3], {2, 2}, {-1, -2})}) {
      write_array(scratch / name, array);
      const Array back = read_array(scratch / name);
      CHECK(back.shape() == array.shape());
      CHECK(elements_of(back) == elements_of(array));
    }
  }
}

TEST_CASE("binary formats keep the type, except that NumPy's widen bf16 and the 8-bit floats") {
  const Scratch scratch;
  for (const DType type : every_dtype) {
    for (const std::string& name : binary_files) {
      write_array(scratch / name, Array(type, {1}));
      const bool widened =
          (type == DType::bf16 || type == DType::f8e5m2 || type == DType::f8e4m3) && name != "x.safetensors";
      CHECK(read_array(scratch / name).dtype() == (widened ? DType::f32 : type));
    }
  }
}

TEST_CASE("changing a large array leaves its file alone, and it can be written over that file") {
  const Scratch scratch;
  for (const std::string& name : binary_files) {
    const Array original(DType::i32, {1 << 19});
    original.values<int>().back() = 9;
    write_array(scratch / name, original);
    const Array array = map_array(scratch / name);
    array.values<int>()[0] = 7;
    CHECK(read_array(scratch / name).values<int>()[0] == 0);
    write_array(scratch / name, array);
    CHECK(read_array(scratch / name).values<int>()[0] == 7);
    CHECK(read_array(scratch / name).values<int>().back() == 9);
    write_array(scratch / name, sample_matrix());
    CHECK(array.values<int>().back() == 9);
  }
}

TEST_CASE("an array that was read keeps its values when its file is rewritten in place") {
  const Scratch scratch;
  for (const std::string& name : binary_files) {
    write_array(scratch / name, Array(DType::i32, {1 << 19}));
    const Array array = read_array(scratch / name);
    scratch.write(name, std::string(file_size(scratch / name), 'x'));
    CHECK(array.values<int>().back() == 0);
    resize_file(scratch / name, 0);
    CHECK(array.values<int>().back() == 0);
  }
}

TEST_CASE("a file that changes while it is being read is refused") {
  const Scratch scratch;
  const InputFile file(scratch.write("x.npy", "abcdef"));
  CHECK(file.read(1, 2).view() == "bc");
  resize_file(scratch / "x.npy", 4);
  CHECK_REFUSED(file.read(1, 2), "it changed while it was being read");
}

TEST_CASE("every binary format can be read from a named pipe") {
  for (const std::string& name : binary_files) {
    const Scratch scratch;
    write_array(scratch / name, Array(DType::i32, {10'000}));
    REQUIRE(mkfifo((scratch / ("pipe" + name)).c_str(), 0600) == 0);
    const std::jthread writer([&] { scratch.write("pipe" + name, scratch.read(name)); });
    CHECK(read_array(scratch / ("pipe" + name)).shape() == Shape{10'000});
  }
}

TEST_CASE("a file is mapped for as long as its array lives") {
  const Scratch scratch;
  for (const std::string name : {"x.npy", "x.safetensors"}) {
    const auto is_mapped = [&] { return scratch.read("/proc/self/maps").find(scratch / name) != std::string::npos; };
    write_array(scratch / name, Array(DType::i32, {1 << 19}));
    auto array = std::make_unique<Array>(map_array(scratch / name));
    CHECK(array->is_dense());
    CHECK(is_mapped());
    array.reset();
    CHECK_FALSE(is_mapped());
  }
}

TEST_CASE("a write that fails leaves the old file and nothing else") {
  for (const std::string name : {"x.npy", "x.npz", "x.safetensors", "x.csv"}) {
    const Scratch scratch;
    const auto write_to_full_disk = [file = scratch.write(name, "old")] {
      const FullDisk full;
      write_array(file, Array(DType::f32, {100}));
    };
    CHECK_REFUSED(write_to_full_disk(), name + ": cannot write it");
    CHECK(scratch.read(name) == "old");
    CHECK(entries_in(scratch) == 1);
  }
}

constexpr uid_t some_user = 1234;
constexpr gid_t some_group = 2345;

TEST_CASE("root keeps the owner and group of a file that it replaces" * doctest::skip(geteuid() != 0)) {
  const Scratch scratch;
  const fs::path file = scratch.write("x.npy", "old");
  REQUIRE(chown(file.c_str(), some_user, some_group) == 0);
  write_array(file, sample_matrix());
  struct stat status {};
  REQUIRE(stat(file.c_str(), &status) == 0);
  CHECK((status.st_uid == some_user && status.st_gid == some_group));
}

TEST_CASE("another user's file in a sticky folder is refused before any is written" * doctest::skip(geteuid() != 0)) {
  const Scratch scratch;
  permissions(scratch.path(), fs::perms::all | fs::perms::sticky_bit);
  permissions(scratch.write("x.npy", "old"), fs::perms::all);
  REQUIRE(seteuid(some_user) == 0);
  CHECK_REFUSED(internal::check_destination(scratch / "x.npy"), "sticky folder");
  REQUIRE(seteuid(0) == 0);
}

TEST_CASE("replacing a file keeps its permissions and the links to it") {
  for (const std::string& name : binary_files) {
    const Scratch scratch;
    const auto owner_only = fs::perms::owner_read | fs::perms::owner_write;
    permissions(scratch.write("real", "old"), owner_only);
    create_symlink("real", scratch / name);
    write_array(scratch / name, sample_matrix());
    CHECK(is_symlink(scratch / name));
    CHECK(status(scratch / "real").permissions() == owner_only);
    CHECK(is_sample_matrix(read_array(scratch / name)));
  }
}

TEST_CASE("checking a destination finds its faults and changes nothing") {
  const Scratch scratch;
  create_directory(scratch / "folder.npy");
  CHECK_NOTHROW(internal::check_destination(scratch / "x.npz", 2));
  CHECK_REFUSED(internal::check_destination(scratch / "x.npy", 2), "x.npy: a .npy file holds one array, not 2");
  CHECK_REFUSED(internal::check_destination(scratch / "x.npz", 0), "no arrays");
  CHECK_REFUSED(internal::check_destination(scratch / "x.xlsx"), "x.xlsx: its format is unknown");
  CHECK_REFUSED(internal::check_destination(scratch / "absent/x.npy"), "x.npy: cannot write in its folder");
  CHECK_REFUSED(internal::check_destination(scratch / "folder.npy"), "not a regular file");
  CHECK(entries_in(scratch) == 1);
}

TEST_CASE("what cannot be read is named, with the cause") {
  const Scratch scratch;
  create_directory(scratch / "folder.csv");
  CHECK_REFUSED(read_array(scratch / "absent.npy"), "absent.npy: cannot open it");
  CHECK_REFUSED(read_array(scratch / "folder.csv"), "folder.csv: cannot read it");
  CHECK_REFUSED(read_sample("x.npz", ""), "x.npz: it is empty");
  CHECK_REFUSED(read_sample("x.csv", "1", {.key = "a"}), "has no keys");
}

TEST_CASE("the extension, in any case, tells the kind of file") {
  CHECK(internal::is_array_file("a.b/X.Csv"));
  CHECK_FALSE(internal::is_array_file("1.5"));
  CHECK(internal::is_archive("X.NPZ"));
  CHECK_FALSE(internal::is_archive("x.npy"));
  CHECK_FALSE(internal::is_archive("x"));
}

}  // namespace
}  // namespace arrayjit
