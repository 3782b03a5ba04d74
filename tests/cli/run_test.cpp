#include <doctest/doctest.h>
#include <fcntl.h>
#include <sys/resource.h>
#include <unistd.h>

#include <array>

#include "arrayjit/io.hpp"
#include "cli/shell.hpp"

namespace arrayjit::cli {
namespace {

using Names = std::vector<std::string>;

/// A folder with p.aj and x.csv.
struct Scaling : Shell {
  Scaling() {
    folder.write("p.aj", "in x: f32[N]; in gain: f32 = 2; out y, total\ny[i] = gain * x[i]\ntotal = sum[i](y[i])");
    folder.write("x.csv", "1\n2.5\n");
  }
};

TEST_CASE_FIXTURE(Scaling, "run prints the results in the order of their declarations") {
  CHECK(output_of("run p.aj x=x.csv") == "y: f32[2] = [2 5]\ntotal: f32 = 7\n");
  CHECK(output_of("run --threads 3 p.aj gain=-0.5 --backend sync_cc x=x.csv") ==
        "y: f32[2] = [ -0.5 -1.25]\ntotal: f32 = -1.75\n");
}

TEST_CASE_FIXTURE(Shell, "complex numbers are given and printed as Python spells them") {
  folder.write("x.csv", "(1+2j)\n-3\n");
  folder.write("p.aj", "in x: c64[N]; in s: c64; out y\ny[i] = x[i] + s");
  CHECK(output_of("run p.aj x=x.csv s=1+2j") == "y: c64[2] = [ 2+4j -2+2j]\n");
  CHECK(output_of("run p.aj x=x.csv s=-5e-1j") == "y: c64[2] = [ 1+1.5j -3-0.5j]\n");
  CHECK(output_of("run p.aj x=x.csv s=1e+1-1e+1j") == "y: c64[2] = [11-8j 7-10j]\n");
  CHECK(output_of("run p.aj x=x.csv s=3") == "y: c64[2] = [4+2j 0+0j]\n");
  CHECK(has(run("run p.aj x=x.csv s=1+-2j").err, "'1+-2j' is not a number"));
  folder.write("p.aj", "in s: f32; out y\ny = s");
  CHECK(has(run("run p.aj s=2j").err, "'s': it is complex"));
}

TEST_CASE_FIXTURE(Shell, "a table of one column takes the rank that an untyped input's subscripts show") {
  folder.write("x.csv", "1\n2\n");
  folder.write("p.aj", "in a, b; out y\ny[i] = a[i] + b[i, 0]");
  CHECK(output_of("run p.aj a=x.csv b=x.csv") == "y: f64[2] = [2 4]\n");
}

TEST_CASE_FIXTURE(Scaling, "passing over a default backend brings a warning, unless the config disables it") {
  before_exec = [] { unsetenv("ARRAYJIT_BACKEND"); };
  const auto complaint = [&](const std::string& first, const std::string& plugins) {
    folder.write("c.yaml", "default: ['" + first + "', tcc]\nplugins: [" + plugins + "]");
    const Outcome outcome = run("run p.aj x=x.csv --config c.yaml");
    CHECK(outcome.status == 0);
    return outcome.err;
  };
  CHECK(has(complaint("cc", "{name: cc, options: {compilr: clang}}"), "compilr"));
  CHECK(has(complaint("sinc_cc", ""), "sinc"));
  CHECK(has(complaint("ccc", ""), "did you mean 'cc'"));
  CHECK(has(complaint("cc:-0", ""), "not a device number"));
  CHECK(has(complaint("cc:5", ""), "no device 5"));
  CHECK(complaint("cc", "{name: cc, enabled: false, options: {compiler: clang}}").empty());
}

TEST_CASE_FIXTURE(Scaling, "a list passes over a plugin that is not installed, and warns only of a likely slip") {
  before_exec = [] { unsetenv("ARRAYJIT_BACKEND"); };
  const auto complaint = [&](const std::string& config, const std::string& flags = "") {
    folder.write("c.yaml", config);
    const Outcome outcome = run("run p.aj x=x.csv --config c.yaml" + flags);
    CHECK(outcome.status == 0);
    return outcome.err;
  };
  const std::string entry = "\nplugins: [{name: vendor, options: {memory: 1}}]";
  CHECK(complaint("default: [vendor, tcc]") == "");
  CHECK(complaint("default: ['sync_vendor:1', tcc]" + entry) == "");
  CHECK(complaint("default: [vendor, tcc]" + entry, " --backend tcc") == "");
  CHECK(complaint(entry, " --backend vendor,tcc") == "");
  CHECK(has(complaint("default: [vendor, tcc]\nlog_level: info"), "info: cannot start the backend 'vendor'"));
  CHECK(has(complaint("default: tcc" + entry), "no plugin named 'vendor' is installed"));
  CHECK(has(complaint("default: [vendor, tcc]\nplugins: [{name: vendor, path: lost.so}]"), "lost.so"));
  for (const std::string slip : {"vendor cc", "tierd", "pipes", "CC"}) {
    CHECK(has(complaint("default: [" + slip + ", tcc]"), "warning: using 'tcc'"));
  }
  fails("run p.aj x=x.csv --config c.yaml --backend vendor", 1, "no plugin is named 'vendor'");
}

TEST_CASE_FIXTURE(Shell, "long results are abridged and wrapped") {
  folder.write("p.aj", "size A = 1; size B = 1; size C = 1; out y\ny[a < A, b < B, c < C] = (a * B + b) * C + c");
  CHECK(output_of("run p.aj A=2 B=2 C=3") ==
        "y: i64[2, 2, 3] =\n[[[ 0  1  2]\n  [ 3  4  5]]\n\n [[ 6  7  8]\n  [ 9 10 11]]]\n");
  CHECK(output_of("run p.aj C=1001") == "y: i64[1, 1, 1001] = [[[   0    1    2 ...  998  999 1000]]]\n");
  CHECK(output_of("run p.aj B=2000") ==
        "y: i64[1, 2000, 1] =\n[[[   0]\n  [   1]\n  [   2]\n  ...\n  [1997]\n  [1998]\n  [1999]]]\n");
  CHECK(output_of("run p.aj C=26").ends_with("21 22 23\n   24 25]]]\n"));
  CHECK(output_of("run p.aj B=0") == "y: i64[1, 0, 1] = []\n");
}

TEST_CASE_FIXTURE(Shell, "numbers on the command line keep their exact values") {
  const auto declare = [&](const std::string& type) { folder.write("p.aj", "in x: " + type + "; out y\ny = x"); };
  const auto echoes = [&](const std::string& type, const std::string& number) {
    declare(type);
    CHECK(output_of("run p.aj x=" + number) == "y: " + type + " = " + number + "\n");
  };
  echoes("i64", "-9007199254740993");
  echoes("u64", "18446744073709551615");
  echoes("f64", "0.30000000000000004");
  echoes("f32", "-0");
  echoes("f32", "-inf");
  echoes("f32", "nan");
  echoes("bool", "true");
  declare("i64");
  CHECK(output_of("run p.aj x=+1e3") == "y: i64 = 1000\n");
  fails("run p.aj x=2.5", 1, "'x': the value is 2.5, which i64 cannot hold");
  fails("run p.aj x=-9223372036854775809", 1, "too large for i64");
  fails("run p.aj x=1e999", 1, "beyond the range");
  fails("run p.aj x=1,5", 1, "'1,5' is not a number");
}

TEST_CASE_FIXTURE(Scaling, "-o writes all of the results or those named, and prints nothing") {
  CHECK(output_of("run p.aj -o all.npz x=x.csv -o y=y.npy -o y=two.npz -o total=./two.npz -o ./a=b.npz").empty());
  CHECK(files() == Names{"a=b.npz", "all.npz", "p.aj", "two.npz", "x.csv", "y.npy"});
  CHECK(list_arrays(folder / "all.npz") == Names{"total", "y"});
  CHECK(list_arrays(folder / "two.npz") == Names{"total", "y"});
  CHECK(read_array(folder / "y.npy").values<float>()[1] == 5);
}

TEST_CASE_FIXTURE(Scaling, "inputs come from archives, by key or by their own names") {
  const std::array<float, 2> numbers = {3, 10};
  write_arrays(folder / "a.npz", {{"x", view(numbers.data(), {1})}, {"other:0", view(numbers.data(), {2})}});
  write_arrays(folder / "b.npz", {{"gain", view(&numbers[1], {})}});
  CHECK(output_of("run p.aj x=a.npz:other:0").ends_with("= 26\n"));
  CHECK(output_of("run p.aj -i a.npz -i b.npz").ends_with("= 30\n"));
  CHECK(output_of("run p.aj -i a.npz gain=1 -i b.npz").ends_with("= 3\n"));
  fails("run p.aj -i a.npz -i ./a.npz", 1, "both a.npz and ./a.npz hold 'x'");
  fails("run p.aj x=a.npz:z", 1, "a.npz");
}

TEST_CASE_FIXTURE(Shell, "routines run in the order given, as often as asked, and leave the input file alone") {
  folder.write("p.aj", "inout w: f32[N]\nroutine add {\nw[i] += 1\n}\nroutine double {\nw[i] *= 2\n}");
  const double one = 1;
  write_array(folder / "w.npy", view(&one, {1}));
  CHECK(output_of("run p.aj w=w.npy") == "w: f32[1] = [4]\n");
  CHECK(output_of("run p.aj --routine double w=w.npy --routine add --repeat 3") == "w: f32[1] = [15]\n");
  fails("run p.aj w=w.npy --routine triple", 1, "no routine 'triple'; it has add, double");
}

TEST_CASE_FIXTURE(Scaling, "a fault gives status 1 and its cause, and leaves the files as they were") {
  folder.write("bad.aj", "in x; out y\ny[i] = x[i] +* 2");
  folder.write("gather.aj", "in x: f32[N]; in k: i32; out y\ny = x[k]");
  folder.write("old.npz", "kept");
  const Names before = files();
  fails("run absent.aj -o old.npz", 1, "cannot read absent.aj: No such file");
  fails("run . -o old.npz", 1, "cannot read .: Is a directory");
  fails("run /dev/zero -o old.npz", 1, "too long to be a program");
  fails("run p.aj -o old.npz", 1, "the input 'x'");
  fails("run p.aj x=absent.npy -o old.npz", 1, "absent.npy");
  fails("run p.aj x=x.csv gian=1 -o old.npz", 1, "did you mean 'gain'?");
  fails("run p.aj x=x.csv y=y.npy", 1, "use -o y=y.npy");
  fails("run p.aj x=x.csv --backend nonesuch -o old.npz", 1, "'nonesuch'");
  fails("run p.aj x=x.csv --config absent.yaml -o old.npz", 1, "absent.yaml");
  fails("run gather.aj x=x.csv k=2 -o old.npz -o y=new.npy", 1, "gather.aj:2:");
  CHECK(run("run bad.aj x=x.csv -o old.npz").err.starts_with("bad.aj:2:"));
  CHECK(files() == before);
  CHECK(folder.read("old.npz") == "kept");
}

TEST_CASE_FIXTURE(Scaling, "outputs are checked before any input is read") {
  fails("run p.aj x=absent.npy -o y=y.npy -o nowhere/r.npz", 1, "nowhere");
  fails("run p.aj x=absent.npy -o r.png", 1, "r.png");
  fails("run p.aj x=absent.npy -o both.npy", 1, "both.npy");
  fails("run p.aj x=absent.npy -o totl=t.npy", 1, "did you mean 'total'?");
  fails("run p.aj x=absent.npy -o x=t.npy", 1, "'x' is not an out or inout");
  CHECK(files() == Names{"p.aj", "x.csv"});
}

TEST_CASE_FIXTURE(Shell, "a closed pipe, a full disk and too little memory give status 1, not a signal") {
  folder.write("p.aj", "size N = 1000; out y\ny[i < N] = i");
  fails("run p.aj N=30000000000000", 1, "out of memory");

  before_exec = [] {
    std::array<int, 2> ends{};
    if (pipe2(ends.data(), O_CLOEXEC) == 0) dup2(ends[1], STDOUT_FILENO);
  };
  CHECK(run("run p.aj").status == 1);
  CHECK(run("run p.aj N=1").status == 1);

  before_exec = [] {
    const rlimit small{1000, 1000};
    setrlimit(RLIMIT_FSIZE, &small);
  };
  fails("run p.aj -o y.npy", 1, "y.npy");
  CHECK(files() == Names{"p.aj"});
  CHECK(run("run p.aj").status == 1);
}

TEST_CASE_FIXTURE(Shell, "an archive that the run reads is written over only if it loses no array") {
  folder.write("bump.aj", "inout w; w += 1");
  write_arrays(folder / "m.npz", {{"w", Array(DType::f32, {})}, {"other", Array(DType::f32, {})}});
  fails("run bump.aj -i m.npz -o ./m.npz", 1, "would lose its array 'other'");
  fails("run bump.aj w=m.npz:w -o w=m.npz", 1, "would lose its array 'other'");
  CHECK(list_arrays(folder / "m.npz").size() == 2);
  output_of("run bump.aj -i m.npz -o w.npz");
  output_of("run bump.aj -i w.npz -o w.npz");
  CHECK(output_of("run bump.aj -i w.npz") == "w: f32 = 3\n");
}

TEST_CASE_FIXTURE(Shell, "updating a safetensors file keeps its metadata") {
  folder.write("bump.aj", "inout w; w += 1");
  const std::string header = R"({"__metadata__":{"format":"pt"},"w":{"dtype":"U8","shape":[],"data_offsets":[0,1]}})";
  folder.write("m.safetensors", static_cast<char>(header.size()) + std::string(7, '\0') + header + '\5');
  output_of("run bump.aj -i m.safetensors -o m.safetensors");
  CHECK(has(folder.read("m.safetensors"), R"("__metadata__":{"format":"pt"})"));
  CHECK(output_of("run bump.aj -i m.safetensors") == "w: u8 = 7\n");
}

TEST_CASE_FIXTURE(Shell, "two outputs that meet through a link to nothing yet are one file") {
  folder.write("two.aj", "out a, b; a = 1; b = 2");
  std::filesystem::create_symlink("target.npz", folder / "link.npz");
  output_of("run two.aj -o a=link.npz -o b=target.npz");
  CHECK(list_arrays(folder / "target.npz") == std::vector<std::string>{"a", "b"});
}

}  // namespace
}  // namespace arrayjit::cli
