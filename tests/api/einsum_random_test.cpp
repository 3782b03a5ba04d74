#include <doctest/doctest.h>

#include <map>
#include <random>
#include <utility>

#include "api/fixtures.hpp"

namespace arrayjit::runtime {
namespace {

/// A random einsum of small whole numbers, which every type holds exactly. Here the axes under an ellipsis have labels
/// too, '0' and '1', which sort ahead of the letters.
class RandomEinsum {
public:
  explicit RandomEinsum(unsigned seed) : random_(seed) {
    for (const char label : std::string("01ABab"))
      extents_[label] = below(20) == 0 ? 0 : 1 + below(below(3) == 0 ? 7 : 3);
    for (int left = 1 + below(4); left > 0; --left) add_operand();
    choose_output();
  }

  const std::string& subscripts() const { return subscripts_; }

  Shape shape() const {
    Shape shape;
    for (const char label : output_) shape.push_back(used_extents_.at(label));
    return shape;
  }

  template <typename T>
  std::vector<Array> operands() const {
    std::vector<Array> arrays;
    for (const Operand& operand : operands_) {
      const Array memory = array_of(std::vector<T>(operand.memory.begin(), operand.memory.end()));
      arrays.emplace_back(memory.dtype(), operand.shape, operand.strides, &memory.values<T>()[operand.origin],
                          std::make_shared<Array>(memory));
    }
    return arrays;
  }

  /// Adds up every term, one at a time.
  template <typename T>
  std::vector<T> expected() const {
    std::vector<std::int64_t> sums(Array(DType::i8, shape()).size());
    std::int64_t terms = 1;
    for (const auto& [label, extent] : used_extents_) terms *= extent;
    for (std::int64_t term = 0; term < terms; ++term) {
      std::map<char, std::int64_t> at;
      std::int64_t rest = term;
      for (const auto& [label, extent] : used_extents_) at[label] = std::exchange(rest, rest / extent) % extent;
      std::int64_t product = 1;
      for (const Operand& operand : operands_) product *= operand.element(at);
      std::int64_t position = 0;
      for (const char label : output_) position = position * used_extents_.at(label) + at[label];
      sums[position] += std::is_same_v<T, bool> ? std::abs(product) : product;
    }
    return {sums.begin(), sums.end()};
  }

private:
  struct Operand {
    std::string labels;
    Shape shape;
    Strides strides;
    std::int64_t origin = 0;
    std::vector<int> memory;

    int element(const std::map<char, std::int64_t>& at) const {
      std::int64_t offset = origin;
      for (std::size_t axis = 0; axis < shape.size(); ++axis)
        offset += at.at(labels[axis]) % shape[axis] * strides[axis];
      return memory[offset];
    }
  };

  int below(std::size_t limit) { return static_cast<int>(random_() % limit); }

  /// Puts an ellipsis somewhere among the letters, and gives both how that is written and what it means.
  std::pair<std::string, std::string> with_ellipsis(const std::string& letters, const std::string& axes) {
    const int position = below(letters.size() + 1);
    const bool is_written = !axes.empty() || below(6) == 0;
    return {std::string(letters).insert(position, is_written ? "..." : ""),
            std::string(letters).insert(position, axes)};
  }

  void add_operand() {
    std::string letters;
    for (int left = below(4); left > 0; --left) letters += "ABab"[below(4)];
    const auto [written, labels] = with_ellipsis(letters, std::string("01").substr(std::min(below(8), 2)));
    subscripts_ += (operands_.empty() ? "" : ", ") + written;
    Operand& operand = operands_.emplace_back();
    operand.labels = labels;
    const char broadcast = "01ABab......"[below(12)];
    for (const char label : labels) {
      operand.shape.push_back(label == broadcast ? 1 : extents_[label]);
      if (label != broadcast || !used_extents_.contains(label)) used_extents_[label] = operand.shape.back();
      ++uses_[label];
    }
    lay_out(operand);
  }

  /// The axes go in any order, and now and then one is reversed, has gaps, or has a stride of zero.
  void lay_out(Operand& operand) {
    std::vector<std::size_t> order;
    for (std::size_t axis = 0; axis < operand.shape.size(); ++axis) order.insert(order.begin() + below(axis + 1), axis);
    operand.strides.resize(order.size());
    std::int64_t size = 1;
    for (const std::size_t axis : order) {
      const int step = std::array{-2, -1, 0, 2, 1}[std::min(below(16), 4)];
      const std::int64_t reach = size * std::abs(step) * std::max<std::int64_t>(operand.shape[axis] - 1, 0);
      operand.strides[axis] = size * step;
      if (step < 0) operand.origin += reach;
      size += reach;
    }
    while (std::ssize(operand.memory) < size) operand.memory.push_back(below(7) - 3);
  }

  void choose_output() {
    const bool is_implicit = below(3) == 0;
    std::string broadcast;
    std::string letters;
    for (const auto& [label, uses] : uses_) {
      if (label < 'A') {
        broadcast += label;
      } else if (is_implicit ? uses == 1 : below(2) == 0) {
        letters.insert(is_implicit ? letters.size() : below(letters.size() + 1), 1, label);
      }
    }
    const auto [written, labels] = with_ellipsis(letters, broadcast);
    output_ = is_implicit ? broadcast + letters : labels;
    if (!is_implicit) subscripts_ += "->" + written;
  }

  std::mt19937 random_;
  std::map<char, std::int64_t> extents_;
  std::map<char, std::int64_t> used_extents_;  ///< 1 where every operand with the label broadcasts.
  std::map<char, int> uses_;
  std::vector<Operand> operands_;
  std::string output_;
  std::string subscripts_;
};

template <typename T>
void check_random_einsums(unsigned first_seed) {
  for (unsigned seed = first_seed; seed < first_seed + 100; ++seed) {
    const RandomEinsum random(seed);
    CAPTURE(seed);
    CAPTURE(random.subscripts());
    const Array result = einsum(random.subscripts(), random.operands<T>(), {}, on(seed % 25 == 0 ? "cc" : "tcc"));
    CHECK(result.dtype() == dtype_of<T>());
    CHECK(result.shape() == random.shape());
    CHECK(elements_of<T>(result) == random.expected<T>());
  }
}

TEST_CASE("random einsums agree with adding up every term") {
  check_random_einsums<float>(0);
  check_random_einsums<std::int8_t>(100);
  check_random_einsums<std::uint64_t>(200);
  check_random_einsums<bool>(300);
}

}  // namespace
}  // namespace arrayjit::runtime
