#include "ranks.hpp"

#include <fmt/core.h>

#include <array>

#include "arrayjit/error.hpp"

namespace arrayjit::mpi {
namespace {

/// The answer of an MPI call that gives one number.
int ask(int (*question)(int*), std::string_view call) {
  int answer = 0;
  check(question(&answer), call);
  return answer;
}

void require_usable_mpi() {
  if (ask(MPI_Initialized, "MPI_Initialized") == 0) throw Error("MPI is not running: call MPI_Init_thread first");
  if (ask(MPI_Finalized, "MPI_Finalized") != 0) throw Error("MPI is not running: MPI_Finalize has been called");
  const int level = ask(MPI_Query_thread, "MPI_Query_thread");
  if (level < MPI_THREAD_FUNNELED) {
    throw Error("MPI's thread level is too low: arrayjit has threads, so ask MPI_Init_thread for MPI_THREAD_FUNNELED");
  }
  if (level < MPI_THREAD_SERIALIZED && ask(MPI_Is_thread_main, "MPI_Is_thread_main") == 0) {
    throw Error(
        "MPI's thread level is too low for a call from this thread: call from the one that started MPI, or ask "
        "MPI_Init_thread for MPI_THREAD_SERIALIZED");
  }
}

}  // namespace

void check(int status, std::string_view call) {
  if (status == MPI_SUCCESS) return;
  std::array<char, MPI_MAX_ERROR_STRING> text{};
  int length = 0;
  MPI_Error_string(status, text.data(), &length);
  throw Error(fmt::format("{} failed: {}", call, text.data()));
}

Ranks::Ranks(MPI_Comm communicator) : communicator_(communicator) {
  require_usable_mpi();
  if (communicator == MPI_COMM_NULL) throw Error("the communicator is MPI_COMM_NULL");
  int joins_two_groups = 0;
  check(MPI_Comm_test_inter(communicator, &joins_two_groups), "MPI_Comm_test_inter");
  if (joins_two_groups != 0) throw Error("the communicator joins two groups; merge them with MPI_Intercomm_merge");
  check(MPI_Comm_rank(communicator, &own_), "MPI_Comm_rank");
  check(MPI_Comm_size(communicator, &count_), "MPI_Comm_size");
}

void Ranks::agree_on(const Intent& intent) const {
  const std::string first = text_of(0, intent.text);
  const int dissenter = first_where(intent.is_refusal || intent.text != first);
  if (dissenter == count_) return;
  if (const int refuser = first_where(intent.is_refusal); refuser != count_) {
    throw Error(fmt::format("rank {} cannot take part: {}", refuser, text_of(refuser, intent.text)));
  }
  throw Error(fmt::format("the ranks disagree: rank 0 asks to {}, but rank {} to {}", first, dissenter,
                          text_of(dissenter, intent.text)));
}

std::string Ranks::text_of(int rank, std::string own_text) const {
  auto length = static_cast<int>(own_text.size());
  check(MPI_Bcast(&length, 1, MPI_INT, rank, communicator_), "MPI_Bcast");
  own_text.resize(length);
  check(MPI_Bcast(own_text.data(), length, MPI_CHAR, rank, communicator_), "MPI_Bcast");
  return own_text;
}

int Ranks::first_where(bool holds) const {
  int rank = holds ? own_ : count_;
  check(MPI_Allreduce(MPI_IN_PLACE, &rank, 1, MPI_INT, MPI_MIN, communicator_), "MPI_Allreduce");
  return rank;
}

}  // namespace arrayjit::mpi
