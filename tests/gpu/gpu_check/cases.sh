#!/usr/bin/env bash
# Usage: cases.sh CASE BUILD_FOLDER

set -euo pipefail

build=$2
script=$(dirname "$(realpath "$0")")/../../../scripts/gpu-check
bench=$build/benchmarks/gpu/gpu_bench
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

# Runs a command, which must end with the status $1.
ends_with() {
  local wanted=$1 status=0
  shift
  "$@" >"$work/output" 2>&1 || status=$?
  cat "$work/output"
  ((status == wanted)) || { echo "the status was $status, not $wanted" && exit 1; }
}

said() { grep -qE "$1" "$work/output" || { echo "no line matches '$1'" && exit 1; }; }

# Makes the config's plugin $1 a CPU plugin, with these options.
disguise() {
  echo "plugins: [{name: $1, path: libarrayjit_$2.so, options: {${3-}}}]" >"$work/config.yaml"
  export ARRAYJIT_CONFIG=$work/config.yaml
}

no_gpu() {
  export CUDA_VISIBLE_DEVICES=-1 HIP_VISIBLE_DEVICES=-1 OCL_ICD_VENDORS=$work/ OCL_ICD_FILENAMES=
  ends_with 1 "$script" --build "$build"
  said 'found no GPU'
  said '^  unavailable: '
  ends_with 1 "$script" --build "$build" --backend cuda
  said "cannot check 'cuda'"
  ends_with 1 "$script" --build "$work"
  said 'there is no build'
  ends_with 2 "$script" --backend
}

# In another folder, on a machine with hardly a command.
packed() {
  ends_with 0 "$script" --build "$build" --pack "$work/first"
  mv "$work/first" "$work/the kit"
  mkdir "$work/bin"
  for tool in bash dirname mktemp realpath rm sed; do ln -s "$(command -v "$tool")" "$work/bin"; done
  ends_with 0 env PATH="$work/bin" "$work/the kit/scripts/gpu-check" --backend tcc conformance
  said '^tcc conformance: passed'
  rm "$work/the kit/build/bin/test_conformance"
  ends_with 0 env PATH="$work/bin" "$work/the kit/scripts/gpu-check" --backend tcc --small conformance benchmarks
  said '^  transpose .* of device copy$'
  said '^  attention .* ms$'
  said '^tcc conformance: skipped'
  said '^tcc benchmarks: passed'
}

# The compiler is told to put another function in place of the square root.
wrong_result() {
  disguise broken cc 'flags: -Dsqrtf=fabsf'
  printf 'in x: f32[1]; out y\ny[i] = sqrt(x[i])' >"$work/root.aj"
  ends_with 1 "$bench" broken small "$work/root.aj"
  said '^  root +FAILED: element 0 is '
}

blas() {
  disguise cuda tcc
  ends_with 0 "$bench" cuda small
  said '^  matmul .* of cuBLAS$'
  STAND_IN_TF32=1 ends_with 1 "$bench" cuda small
  said '^  cuBLAS +FAILED: element '
}

pocl() {
  [[ -f /etc/OpenCL/vendors/pocl.icd ]] || { echo 'skipped: PoCL is not installed' && exit 77; }
  OCL_ICD_VENDORS=/etc/OpenCL/vendors/pocl.icd ends_with 0 "$script" --build "$build" --backend opencl --small
  for part in plugin conformance benchmarks; do said "^opencl $part: passed"; done
}

stand_ins() {
  STAND_IN_ORDER=ascending OCL_ICD_VENDORS=$work/ ends_with 0 "$script" --build "$build" --small
  [[ ! -d $build/python ]] || said '^cuda arrays: passed'
  for part in plugin conformance benchmarks; do said "^cuda $part: passed"; done
  said '^  matmul bf16 .* GFLOP/s'
  said '^    run by cuBLAS$'
}

"$1"
