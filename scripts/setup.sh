# shellcheck shell=bash
# What the other scripts share: finding or installing what they need, and building. They source this file.

set -euo pipefail

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)

# Each need is PACKAGE:SIGN. PACKAGE is Debian's name for it. SIGN is a command, a <header>, a -lLIBRARY or a /file
# that shows it is here, however it was installed.
build_needs=(
  g++:c++
  cmake:cmake
  ninja-build:ninja
  pkg-config:pkg-config
  'libboost-dev:<boost/dll/shared_library.hpp>'
  'libcli11-dev:<CLI/CLI.hpp>'
  'libfmt-dev:<fmt/core.h>'
  'libtcc-dev:<libtcc.h>'
  'libxxhash-dev:<xxhash.h>'
  'libyaml-cpp-dev:<yaml-cpp/yaml.h>'
  'libzip-dev:<zip.h>'
  'nlohmann-json3-dev:<nlohmann/json.hpp>'
)
[[ $(uname -m) != x86_64 ]] || build_needs+=('libxbyak-dev:<xbyak/xbyak.h>')
test_needs=(
  'doctest-dev:<doctest/doctest.h>'
  libboost-context-dev:-lboost_context
)
# Without one of these, the build leaves out a GPU plugin or skips its tests.
gpu_test_wishes=(
  'opencl-c-headers:<CL/cl.h>'
  ocl-icd-libopencl1:-l:libOpenCL.so.1
  pocl-opencl-icd:/etc/OpenCL/vendors/pocl.icd
  oclgrind:oclgrind
  'libamdhip64-dev:<hip/hiprtc.h>'
)
# Without one of these, a test that is no part of the quick run is skipped.
thorough_test_wishes=(
  ccache:ccache
  clang:clang
  qemu-user:qemu-x86_64
)
# Without these, it leaves out the mpi component.
mpi_needs=(
  mpi-default-bin:mpirun
  mpi-default-dev:-lmpi # Not mpicxx, which comes with mpirun.
)

say() { echo "arrayjit: $*" >&2; }

fail() {
  say "$@"
  exit 1
}

# Runs a command, and shows its output only if it fails.
quietly() {
  local log
  log=$("$@" 2>&1 </dev/null) && return
  echo "$log" >&2
  return 1
}

# Usage: together COMMAND OTHER_COMMAND [ARGUMENT]... Runs both at once, and fails if either does.
# Unlike a background job, the whole of a pipeline is stopped by Ctrl-C.
together() { "$1" >&2 | "${@:2}"; }

is_here() {
  case $1 in
    '<'*) printf '#if !__has_include(%s)\n#error\n#endif\n' "$1" | c++ -E -x c++ - ;;
    -l*) echo 'int main() {}' | c++ -x c++ - "$1" -o /dev/null ;;
    /*) [[ -e $1 ]] ;;
    *) command -v "$1" ;;
  esac &>/dev/null
}

has_apt() { is_here apt-get && [[ -f /etc/debian_version ]]; }

# One at a time: apt-get fails, and does not wait, if another is updating the lists.
apt_get() {
  local as_root=()
  ((EUID == 0)) || as_root=(sudo)
  quietly flock "$root/scripts/setup.sh" "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
    apt-get -qq -o DPkg::Lock::Timeout=120 "$@"
}

can_install() { has_apt && { ((EUID == 0)) || is_here sudo; }; }

# Once a run. One source that cannot be reached need not stop packages coming from the others.
update_package_lists() {
  [[ -v lists_updated ]] || apt_get update || say "could not update all of apt's package lists"
  lists_updated=yes
}

# The lists are updated only if they do not have the package.
is_offered() {
  can_install && { apt-cache show "$1" &>/dev/null || { update_package_lists && apt-cache show "$1" &>/dev/null; }; }
}

install_packages() {
  has_apt || fail "please install these, given by their Debian names, and try again: $*"
  can_install || fail "please run this as root, and try again: apt-get install $*"
  say "installing $*"
  update_package_lists
  apt_get install --yes --no-install-recommends "$@" || fail "could not install $*"
}

# Prints the packages of those of the given needs that are missing.
missing_packages() {
  local need
  for need in "$@"; do
    is_here "${need#*:}" || echo "${need%%:*}"
  done
}

# Installs those of the given needs that are missing.
require() {
  local missing
  mapfile -t missing < <(missing_packages "$@")
  ((${#missing[@]} == 0)) || install_packages "${missing[@]}"
}

# Likewise, but goes on without those that cannot be had. Each call of apt is slow, so all are first tried together.
prefer() {
  local missing package
  mapfile -t missing < <(missing_packages "$@")
  if ((${#missing[@]} > 1)) && (can_install && install_packages "${missing[@]}"); then return; fi
  for package in "${missing[@]}"; do
    (can_install && install_packages "$package") || say "going on without $package"
  done
}

# The header must match the system's gcc. The build can do without it, and then leaves out the gccjit plugin.
prefer_gccjit() {
  local major
  if is_here '<libgccjit.h>' || ! is_here gcc || ! can_install; then return; fi
  major=$(gcc -dumpversion | cut -d . -f 1)
  ((major < 12)) || (install_packages "libgccjit-$major-dev") || say "going on without the gccjit plugin"
}

require_for_build() {
  require "${build_needs[@]}" "$@"
  prefer_gccjit
}

# Usage: require_venv FOLDER PYTHON REQUIREMENTS [PIP_OPTION]... Makes it afresh if the Python or the list has changed.
require_venv() {
  local venv=$1 python=$2 requirements=$3 recipe
  recipe=$("$python" -c 'import sys; print(sys.executable, sys.version)' && cat "$requirements")
  [[ -f $venv/recipe.txt && $(<"$venv/recipe.txt") == "$recipe" ]] && return
  "$python" -c 'import ensurepip' &>/dev/null || install_packages python3-venv
  say "installing $(paste -sd ' ' "$requirements") into $venv"
  "$python" -m venv --clear "$venv"
  "$venv/bin/pip" install --quiet --disable-pip-version-check --requirement "$requirements" "${@:4}"
  echo "$recipe" >"$venv/recipe.txt"
}

# Prints the Python that has PyTorch and JAX, if there is one.
peers_python() {
  if [[ -v PEERS_PYTHON ]]; then
    echo "$PEERS_PYTHON"
  elif [[ -f $root/build/peers/installed ]]; then
    echo "$root/build/peers/bin/python"
  fi
}

# conda-forge's PyTorch is the smaller download: PyPI's brings CUDA along.
require_peers() {
  local peers=$root/build/peers
  [[ -z $(peers_python) ]] || return 0
  say "installing NumPy, JAX, PyTorch and Matplotlib into $peers"
  rm -rf "$peers"
  if is_here micromamba; then
    quietly micromamba create -y -p "$peers" -c conda-forge python=3.12 numpy jax 'jaxlib=*=cpu*' pytorch-cpu matplotlib-base
  else
    python3 -c 'import ensurepip' &>/dev/null || install_packages python3-venv
    python3 -m venv "$peers" && "$peers/bin/pip" install --quiet numpy jax torch matplotlib
  fi && touch "$peers/installed"
}

# The extension suits one version of Python, so it is built for the peers' if there is one. Their packages are put in view.
require_test_python() {
  local peers python where='import sysconfig; print(sysconfig.get_path("purelib"))'
  require python3:python3
  peers=$(peers_python)
  python=${peers:-python3}
  [[ -f $("$python" -c 'import sysconfig; print(sysconfig.get_path("include"))')/Python.h ]] ||
    install_packages python3-dev
  require_venv "$root/build/venv" "$python" "$root/tests/python/requirements.txt"
  [[ -z $peers ]] || "$peers" -c "$where" >"$("$root/build/venv/bin/python" -c "$where")/peers.pth"
}

add_to_test_python() { "$root/build/venv/bin/pip" install --quiet --disable-pip-version-check "$@"; }

# The peer of the GPT-2 example. It runs on the peers' PyTorch.
require_transformers() { add_to_test_python 'transformers>=5'; }

require_for_tests() {
  require_for_build "${test_needs[@]}"
  together require_test_python prefer "${gpu_test_wishes[@]}" "${mpi_needs[@]}"
}

require_for_thorough_tests() {
  require_for_tests
  prefer "${thorough_test_wishes[@]}"
}

# Takes a preset, and any further options.
configure() { quietly cmake -S "$root" --preset "$@" || fail "could not configure the build"; }

# Likewise, with the Python package. What CMake learnt of an earlier venv is forgotten.
configure_python() {
  configure "$@" -U '_Python_*' -U 'nanobind_DIR' -DARRAYJIT_PYTHON=ON -DPython_EXECUTABLE="$root/build/venv/bin/python"
}

# Brings build/ up to date, with nothing on standard output. A release that scripts/test configured is kept as it is,
# so that going from one script to another does not compile everything again.
build_release() (
  mkdir -p "$root/build"
  exec </dev/null >&2 9>"$root/build/.lock"
  flock 9 # Runs started together must not build together.
  if ! [[ -f $root/build/build.ninja ]] || ! grep -q '^CMAKE_BUILD_TYPE:.*=Release$' "$root/build/CMakeCache.txt"; then
    configure release
  fi
  [[ $(ninja -C "$root/build" -n) == *'no work to do'* ]] || cmake --build "$root/build"
)
