#pragma once

#include <mpi.h>

#include <string>
#include <string_view>

namespace arrayjit::mpi {

/// Throws for an MPI call that failed. By default MPI ends the job before that; a communicator may ask it not to.
void check(int status, std::string_view call);

/// What one rank has to say before a collective: what it is about to do, or why it cannot.
struct Intent {
  std::string text;
  bool is_refusal = false;
};

/// The processes of a communicator.
class Ranks {
public:
  /// Throws unless the calling thread may use MPI now.
  explicit Ranks(MPI_Comm communicator);

  int own() const { return own_; }
  int count() const { return count_; }

  /// A collective. Throws on every rank unless all have one intent, and that is no refusal.
  void agree_on(const Intent& intent) const;

private:
  std::string text_of(int rank, std::string own_text) const;
  /// The lowest rank on which `holds` is true, or else `count()`.
  int first_where(bool holds) const;

  MPI_Comm communicator_;
  int own_ = 0;
  int count_ = 0;
};

}  // namespace arrayjit::mpi
