// Usage: gpu_bench BACKEND full|small [PROGRAM.aj]...
// Checks, and then times: a matrix product beside the vendor's BLAS, programs that are bound by memory beside a copy
// on the device, and each PROGRAM at its default sizes. The status is 1 if anything failed.

#include <array>
#include <cmath>
#include <cstdio>
#include <filesystem>
#include <fstream>
#include <optional>
#include <sstream>
#include <string>
#include <vector>

#include "blas.hpp"
#include "measure.hpp"

namespace arrayjit::benchmark {
namespace {

struct Sizes {
  std::int64_t product;
  std::int64_t side;                       ///< Of the matrices that are bound by memory.
  std::optional<std::int64_t> every_size;  ///< In place of a program's defaults.
  double seconds_per_batch;
};

/// A matrix of 256 MiB and its result overflow every GPU's cache. A batch lasts far longer than waiting for one.
constexpr Sizes full_sizes{4096, 8192, std::nullopt, 0.02};
/// For emulators.
constexpr Sizes small_sizes{128, 100, 12, 0.001};

constexpr const char* product_program = "in a, b; out y\ny[i, j] = sum[k](f32(a[i, k]) * f32(b[k, j]))";

struct MemoryBound {
  const char* name;
  const char* statements;
  int matrices_moved;
};

constexpr std::array<MemoryBound, 5> memory_bound{{
    {"copy", "y[i, j] = x[i, j]", 2},
    {"pointwise", "y[i, j] = tanh(x[i, j]) * x[i, j] + 1", 2},
    {"softmax", "m[i] = max[j](x[i, j])\ne[i, j] = exp(x[i, j] - m[i])\ny[i, j] = e[i, j] / sum[k](e[i, k])", 2},
    {"sum", "y = sum[i, j](x[i, j])", 1},
    {"transpose", "y[i, j] = x[j, i]", 2},
}};

/// tcc serves where there is no C compiler.
Function on_cpu(const std::string& source) {
  try {
    return jit(source, {.backend = "cc"});
  } catch (const Error&) {
    return jit(source, {.backend = "tcc"});
  }
}

std::string read_text(const std::string& path) {
  const std::ifstream file(path);
  if (!file) throw Error("cannot read " + path);
  return (std::ostringstream() << file.rdbuf()).str();
}

class Bench {
public:
  Bench(const std::string& backend, const Sizes& sizes) : backend_({.backend = backend}), sizes_(sizes) {
    std::printf("%s on %s\n", backend_.name().c_str(), backend_.device().name().c_str());
  }

  bool has_failed() const { return has_failed_; }

  void compare_with_blas() {
    const std::int64_t n = sizes_.product;
    std::printf("\nProduct of f32[%s]\n", square(n).c_str());
    const Array a = uniform({n, n}, -1);
    const Array b = uniform({n, n}, -1);
    const Work work{2 * std::pow(static_cast<double>(n), 3), "GFLOP/s"};
    std::optional<Peer> peer;
    if (const std::optional<Blas> blas = open_blas()) {
      peer = row(blas->name(), work, {}, [&] { return blas->time_product(a, b, sizes_.seconds_per_batch); });
    }
    for (const DType type : {DType::f32, DType::f16, DType::bf16}) {
      const Array left = convert(a, type);
      const Array right = convert(b, type);
      const Arguments factors{{"a", left}, {"b", right}};
      const std::string name = type == DType::f32 ? "matmul" : "matmul " + std::string(name_of(type));
      const auto check = [&](const Results& got) {
        require_product(got.at("y"), convert(left, DType::f32), convert(right, DType::f32));
      };
      if (row(name, work, peer, [&] { return time(product_program, factors, check); })) say_who_multiplies(factors);
    }
  }

  void compare_with_copy() {
    std::printf("\nBytes read and written, on f32[%s]\n", square(sizes_.side).c_str());
    const Array x = uniform({sizes_.side, sizes_.side}, 0);
    const auto moving = [&](int matrices) { return Work{4.0 * matrices * static_cast<double>(x.size()), "GB/s"}; };
    const std::optional<Peer> peer = row("device copy", moving(2), {}, [&] { return time_copy(x); });
    for (const MemoryBound& program : memory_bound) {
      row(program.name, moving(program.matrices_moved), peer, [&] {
        return time(std::string("in x: f32[N, N]; out y\n") + program.statements, {{"x", x}});
      });
    }
  }

  void time_programs(const std::vector<std::string>& paths) {
    if (!paths.empty()) std::printf("\nPrograms, at %s sizes\n", sizes_.every_size ? "small" : "their default");
    for (const std::string& path : paths) {
      row(std::filesystem::path(path).stem(), {}, {}, [&] {
        const std::string source = read_text(path);
        return time(source, arguments_for(on_cpu(source)));
      });
    }
  }

private:
  struct Work {
    double amount;
    const char* unit;  ///< Of billions a second.
  };

  struct Peer {
    std::string name;
    double rate;
  };

  static std::string square(std::int64_t n) { return std::to_string(n) + ", " + std::to_string(n); }

  /// Prints what `measure` gives, or why it failed.
  std::optional<Peer> row(const std::string& name, const std::optional<Work>& work, const std::optional<Peer>& peer,
                          const std::function<double()>& measure) {
    std::optional<Peer> measured;
    try {
      const double seconds = measure();
      std::printf("  %-16s %10.4f ms", name.c_str(), seconds * 1e3);
      if (work) {
        measured = Peer{name, work->amount / seconds / 1e9};
        std::printf(" %10.2f %s", measured->rate, work->unit);
        if (peer) std::printf("  %.2f of %s", measured->rate / peer->rate, peer->name.c_str());
      }
      std::printf("\n");
    } catch (const std::exception& error) {
      std::printf("  %-16s FAILED: %s\n", name.c_str(), error.what());
      has_failed_ = true;
    }
    (void)std::fflush(stdout);
    return measured;
  }

  void say_who_multiplies(const Arguments& factors) const {
    const std::string plan = jit(product_program, {.backend = backend_.name()}).explain(factors);
    const std::size_t start = plan.find("run by ");
    const std::string who =
        start == std::string::npos ? "run by a kernel" : plan.substr(start, plan.find('\n', start) - start);
    std::printf("    %s\n", who.c_str());
  }

  std::optional<Blas> open_blas() const {
    try {
      return Blas(backend_);
    } catch (const std::exception& error) {
      std::printf("  %-16s skipped: %s\n", "BLAS", error.what());
      return std::nullopt;
    }
  }

  Arguments arguments_for(const Function& function) const {
    Arguments arguments;
    for (const Parameter& parameter : function.parameters()) {
      if (parameter.kind == Parameter::Kind::size && sizes_.every_size)
        arguments.emplace(parameter.name, *sizes_.every_size);
    }
    for (const auto& [name, type] : function.array_types(arguments)) {
      const Parameter& parameter = function.parameter(name);
      if (parameter.kind == Parameter::Kind::in && !parameter.has_default)
        arguments.emplace(name, uniform(type.shape, 0));
    }
    return arguments;
  }

  double time(const std::string& source, const Arguments& arguments,
              const std::function<void(const Results&)>& check) const {
    Binding binding = jit(source, {.backend = backend_.name()}).bind(arguments);
    const auto run = [&, routines = binding.routines()] {
      for (const std::string& routine : routines) binding.run(routine);
    };
    run();
    check(binding.results());
    return seconds_each(
        run, [&] { binding.wait(); }, sizes_.seconds_per_batch);
  }

  /// Checks against the CPU.
  double time(const std::string& source, const Arguments& arguments) const {
    return time(source, arguments, [&](const Results& got) {
      for (const auto& [name, expected] : on_cpu(source)(arguments)) require_close(got.at(name), expected);
    });
  }

  double time_copy(const Array& x) const {
    const Device device = backend_.device();
    const Context empty(device.make_stream());
    const Context from = empty.with("x", x);
    const Context to = empty.with("x", device.allocate(x.dtype(), x.shape()));
    const auto copy = [&] { to.copy_from(from, "x"); };
    copy();
    require_close(to.to_host("x"), x);
    return seconds_each(
        copy, [&] { to.stream().await(); }, sizes_.seconds_per_batch);
  }

  Backend backend_;
  Sizes sizes_;
  bool has_failed_ = false;
};

int run_benchmarks(const std::vector<std::string>& words) {
  if (words.size() < 2 || (words[1] != "full" && words[1] != "small")) {
    (void)std::fputs("Usage: gpu_bench BACKEND full|small [PROGRAM.aj]...\n", stderr);
    return 2;
  }
  Bench bench(words[0], words[1] == "full" ? full_sizes : small_sizes);
  bench.compare_with_blas();
  bench.compare_with_copy();
  bench.time_programs({words.begin() + 2, words.end()});
  return bench.has_failed() ? 1 : 0;
}

}  // namespace
}  // namespace arrayjit::benchmark

int main(int argc, char** argv) {
  try {
    return arrayjit::benchmark::run_benchmarks({argv + 1, argv + argc});
  } catch (const std::exception& error) {
    (void)std::fprintf(stderr, "gpu_bench: %s\n", error.what());
    return 1;
  }
}
