// The cost of calling compiled code on 4x4 inputs. Usage: warm_call [BACKEND [CALLS]]

#include <arrayjit/arrayjit.hpp>

#include <cstdio>

#include "time_each.hpp"

namespace {

namespace aj = arrayjit;

template <typename Call>
void report(const char* name, int calls, Call call) {
  const auto round = [&](int count) {
    for (int i = 0; i < count; ++i) {
      if (call() != 16) throw aj::Error(std::string(name) + " gave a wrong product");
    }
  };
  round(1);
  std::printf("%-7s %6.2f us\n", name, time_each(calls, round));
}

float first_of(const aj::Array& array) { return array.values<float>()[0]; }

}  // namespace

int main(int argc, char** argv) {
  try {
    const aj::Options options{.backend = argc > 1 ? argv[1] : ""};
    const int calls = argc > 2 ? std::stoi(argv[2]) : 2'000;
    std::vector<float> twos(16, 2);
    const aj::Array matrix = aj::view(twos.data(), {4, 4});

    const aj::Function product = aj::jit("in a, b: f32[N, N]; out c\nc[i, k] = sum[j](a[i, j] * b[j, k])", options);
    const aj::Arguments arguments{{"a", matrix}, {"b", matrix}};
    report("jit", calls, [&] { return first_of(product(arguments).at("c")); });
    const std::vector operands{matrix, matrix};
    report("einsum", calls, [&] { return first_of(aj::einsum("ij,jk->ik", operands, {}, options)); });
    return 0;
  } catch (const std::exception& error) {
    (void)std::fprintf(stderr, "%s\n", error.what());
    return 1;
  }
}
