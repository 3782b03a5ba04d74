// An application of a user's, which runs the program in the file that it is given.

#include <arrayjit/arrayjit.hpp>
#include <fstream>
#include <iostream>
#include <sstream>
#include <vector>

int main(int count, char** arguments) {
  if (count != 2) return 2;
  std::ostringstream source;
  source << std::ifstream(arguments[1]).rdbuf();
  std::vector<float> scores = {1, 2, 3};
  try {
    const auto y = arrayjit::jit(source.str())({{"x", arrayjit::view(scores.data(), {1, 3})}}).at("y");
    for (const float value : y.values<float>()) std::cout << value << ' ';
  } catch (const arrayjit::Error& error) {
    std::cout << "caught " << error.what();
    return 1;
  }
}
