# shellcheck shell=bash
# Lets mpirun start two ranks on this machine, whoever runs it and however few processors it has. They talk over
# loopback. MPICH needs none of this.

# shellcheck source=scripts/setup.sh
source "$(dirname "${BASH_SOURCE[0]}")/../../scripts/setup.sh"

export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1
export OMPI_MCA_rmaps_base_oversubscribe=1 PRTE_MCA_rmaps_default_mapping_policy=:oversubscribe
export OMPI_MCA_hwloc_base_binding_policy=none OMPI_MCA_mpi_yield_when_idle=1
export OMPI_MCA_pml=ob1 OMPI_MCA_btl=self,tcp OMPI_MCA_btl_tcp_if_include=lo OMPI_MCA_oob_tcp_if_include=lo
export ARRAYJIT_THREADS=1
export LSAN_OPTIONS=detect_leaks=0 # Open MPI leaks from modules that it then unloads, so no rule can name them.

work=$(mktemp -d)
trap 'rm -r "$work"' EXIT

# Prints the accuracy, in hundredths of a percent, from the last line that a training run prints.
final_accuracy() {
  [[ $(tail -n 1) =~ ^epoch\ 5\ +test\ accuracy\ ([0-9]+)\.([0-9]{2}) ]] || fail "training did not end with an accuracy"
  echo "${BASH_REMATCH[1]}${BASH_REMATCH[2]}"
}
