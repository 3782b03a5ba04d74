// Trains the network of train.aj on two streams. No event is needed: streams order themselves by the arrays they use.
// Under `mpirun`, each process has one stream instead, and MPI adds up their gradients.

#include <arrayjit/arrayjit.hpp>

#include <algorithm>
#include <cstdio>
#include <fstream>
#include <numeric>
#include <random>
#include <sstream>

#include "job.hpp"

namespace {

namespace aj = arrayjit;

constexpr int epochs = 5;
constexpr std::int64_t batch = 200;
constexpr std::int64_t steps_between_reports = 50;

std::string read_text(const std::string& path) {
  const std::ifstream file(path);
  if (!file) throw aj::Error("cannot open " + path);
  std::ostringstream text;
  text << file.rdbuf();
  return text.str();
}

/// Not std::shuffle, whose result differs between standard libraries.
aj::Array shuffled_numbers(std::int64_t count, std::mt19937& random) {
  aj::Array array(aj::DType::i32, {count});
  const std::span<std::int32_t> numbers = array.values<std::int32_t>();
  std::iota(numbers.begin(), numbers.end(), 0);
  for (std::size_t i = numbers.size(); i > 1; --i) std::swap(numbers[i - 1], numbers[random() % i]);
  return array;
}

/// This process's replicas take the parts from `first_part` on.
void take_step(const std::vector<aj::Linked>& replicas, std::int64_t first_part) {
  const std::vector<std::string> gradients{"g1", "gb1", "g2", "gb2"};
  for (const aj::Linked& replica : replicas) replica.routines.at("gradient").run({first_part++});
  if (replicas.size() == 1) {
    job::add_up(replicas[0].context, gradients);
  } else {
    for (const std::string& name : gradients) {
      for (const int r : {0, 1}) replicas[r].context.merge_from(replicas[1 - r].context, name, aj::Merge::streaming);
      for (const int r : {0, 1}) replicas[r].routines.at("add_" + name).run();
    }
  }
  for (const aj::Linked& replica : replicas) replica.routines.at("update").run();
}

/// The stream prints when it gets this far, so the caller need not wait for it.
void report_loss(const aj::Stream& stream, const aj::Array& loss, int epoch, std::int64_t step, std::int64_t steps) {
  stream.host_task([=] {
    std::printf("epoch %d  step %3lld/%lld  loss %.3f\n", epoch, static_cast<long long>(step),
                static_cast<long long>(steps), loss.values<const float>()[0]);
    (void)std::fflush(stdout);
  });
}

void train(const std::string& program, const std::string& data, const std::string& weights, int rank, int ranks) {
  const int parts = std::max(ranks, 2);
  if (batch % parts != 0) throw aj::Error("the number of ranks must divide " + std::to_string(batch));
  const aj::Backend backend;
  const aj::Device device = backend.device();

  aj::BatchOptions options{.arguments = {{"P", parts}, {"B", batch / parts}},
                           .memory_modes = {{"loss", aj::MemoryMode::hosted}},
                           .source_name = program};
  std::map<std::string, aj::Buffer> shared;
  for (const std::string name : {"train_images", "train_labels", "test_images", "test_labels"}) {
    const aj::Array array = aj::read_array(data, {.key = name});
    options.arguments.emplace(name, array);
    shared.emplace(name, device.place(array));
  }
  const std::int64_t examples = shared.at("train_labels").shape().at(0);
  shared.emplace("order", device.allocate(aj::DType::i32, {examples}));
  const aj::Module module = backend.compile(read_text(program), options);

  std::vector<aj::Linked> replicas;
  for (int part = rank; part < parts; part += ranks) {
    aj::Context context(device.make_stream("replica " + std::to_string(part)));
    for (const auto& [array, buffer] : shared) context = context.with(array, buffer);
    replicas.push_back(module.link(context));
    replicas.back().routines.at("initialize").run();
  }

  const aj::Context& first = replicas[0].context;
  const aj::Array loss = first.mirror("loss");
  const std::int64_t steps = examples / batch;
  std::mt19937 random;
  for (int epoch = 1; epoch <= epochs; ++epoch) {
    if (rank == 0) first.from_host("order", shuffled_numbers(examples, random));
    job::share(first, {"order"});
    for (std::int64_t step = 1; step <= steps; ++step) {
      take_step(replicas, (step - 1) * parts + rank);
      if (rank == 0 && step % steps_between_reports == 0) report_loss(first.stream(), loss, epoch, step, steps);
    }
    if (rank != 0) continue;
    replicas[0].routines.at("evaluate").run();
    const auto correct = static_cast<double>(first.to_host("correct").values<std::int64_t>()[0]);
    std::printf("epoch %d  test accuracy %.2f%%\n", epoch,
                100 * correct / static_cast<double>(shared.at("test_labels").shape().at(0)));
  }
  device.await();
  if (rank != 0) return;

  std::map<std::string, aj::Array> trained;
  for (const std::string name : {"w1", "b1", "w2", "b2"}) trained.emplace(name, first.to_host(name));
  aj::write_arrays(weights, trained);
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 4) {
    (void)std::fputs("usage: train_fashion_mnist train.aj DATA.npz WEIGHTS.safetensors\n", stderr);
    return 2;
  }
  return job::run([&](int rank, int ranks) { train(argv[1], argv[2], argv[3], rank, ranks); });
}
