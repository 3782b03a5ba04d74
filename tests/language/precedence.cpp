// Every pair of operators, against Python's table. The random programs cannot see a fault here, since the compiler and
// the interpreter would share it.

#include <map>

#include "example.hpp"

namespace arrayjit::example {
namespace {

constexpr int not_rank = 3;
constexpr int comparison_rank = 4;
constexpr int sign_rank = 11;
constexpr int power_rank = 12;

const std::map<std::string, int> infix_ranks{
    {"or", 1}, {"and", 2}, {"<", 4},  {"<=", 4}, {">", 4}, {">=", 4}, {"==", 4}, {"!=", 4},  {"|", 5},  {"^", 6},
    {"&", 7},  {"<<", 8},  {">>", 8}, {"+", 9},  {"-", 9}, {"*", 10}, {"/", 10}, {"//", 10}, {"%", 10}, {"**", 12}};

bool is_on_bits(int rank) { return rank > comparison_rank && rank < infix_ranks.at("+"); }

/// Whether two expressions of a, b and c are checked into the very same operations.
bool are_same(const std::string& first, const std::string& second) {
  const language::Program program = checked("in a, b, c: u32; out y, z; y = " + first + "; z = " + second);
  const language::Block& statements = program.routines.at(0).body;
  return std::get<language::Statement>(statements.at(0)).value == std::get<language::Statement>(statements.at(1)).value;
}

void check_grouping(const std::string& bare, const std::string& to_the_left, const std::string& to_the_right,
                    bool groups_left) {
  CAPTURE(bare);
  CHECK(are_same(bare, to_the_left) == groups_left);
  CHECK(are_same(bare, to_the_right) == !groups_left);
}

}  // namespace

TEST_CASE("every two infix operators group as in Python") {
  for (const auto& [first, first_rank] : infix_ranks) {
    for (const auto& [second, second_rank] : infix_ranks) {
      const std::string head = "a " + first + " ";
      const std::string tail = " " + second + " c";
      if (first_rank == comparison_rank && second_rank == comparison_rank) {
        CHECK(value(head + "b" + tail, "a = i32(1); b = i32(2); c = i32(3)").starts_with("comparisons do not chain"));
        continue;
      }
      // A quotient is a float, which has no bits.
      if ((first == "/" && is_on_bits(second_rank)) || (second == "/" && is_on_bits(first_rank))) {
        CHECK(value(head + "b" + tail, "a = i32(1); b = i32(2); c = i32(3)").find("takes integers") !=
              std::string::npos);
        continue;
      }
      check_grouping(head + "b" + tail, "(" + head + "b)" + tail, head + "(b" + tail + ")",
                     first_rank > second_rank || (first_rank == second_rank && first_rank != power_rank));
    }
  }
}

TEST_CASE("every prefix operator groups with every infix one as in Python") {
  for (const auto& [infix, rank] : infix_ranks) {
    const std::string tail = " " + infix + " c";
    check_grouping("not b" + tail, "(not b)" + tail, "not (b" + tail + ")", not_rank > rank);
    check_grouping("-b" + tail, "(-b)" + tail, "-(b" + tail + ")", sign_rank > rank);
    if (infix != "/") check_grouping("~b" + tail, "(~b)" + tail, "~(b" + tail + ")", sign_rank > rank);
    check_grouping("a ** -b" + tail, "(a ** (-b))" + tail, "a ** (-(b" + tail + "))", sign_rank > rank);
  }
}

}  // namespace arrayjit::example
