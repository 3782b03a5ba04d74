#include "run_tests.hpp"

#define DOCTEST_CONFIG_IMPLEMENT
#include <doctest/doctest.h>

#include <cstdlib>
#include <iostream>

namespace arrayjit::testing {
namespace {

bool asserted_nothing = false;

/// Left to itself, doctest passes when a filter matches no case.
struct AssertionWatch : doctest::IReporter {
  explicit AssertionWatch(const doctest::ContextOptions&) {}

  void test_run_end(const doctest::TestRunStats& stats) override { asserted_nothing = stats.numAsserts == 0; }

  void report_query(const doctest::QueryData&) override {}
  void test_run_start() override {}
  void test_case_start(const doctest::TestCaseData&) override {}
  void test_case_reenter(const doctest::TestCaseData&) override {}
  void test_case_end(const doctest::CurrentTestCaseStats&) override {}
  void test_case_exception(const doctest::TestCaseException&) override {}
  void test_case_skipped(const doctest::TestCaseData&) override {}
  void subcase_start(const doctest::SubcaseSignature&) override {}
  void subcase_end() override {}
  void log_assert(const doctest::AssertData&) override {}
  void log_message(const doctest::MessageData&) override {}
};

}  // namespace

int run_tests(int argc, char** argv) {
  doctest::registerReporter<AssertionWatch>("assertions", 0, /*isReporter=*/false);
  const int status = doctest::Context(argc, argv).run();
  if (!asserted_nothing) return status;
  std::cerr << "this run asserted nothing\n";
  return EXIT_FAILURE;
}

}  // namespace arrayjit::testing
