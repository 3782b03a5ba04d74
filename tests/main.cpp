#include "run_tests.hpp"

int main(int argc, char** argv) { return arrayjit::testing::run_tests(argc, argv); }
