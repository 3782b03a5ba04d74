#!/usr/bin/env bash
# Usage: tests/mpi/quick.sh BUILD_FOLDER
# Runs the tests of the collectives on two ranks, and then the training example on made-up data.

# shellcheck source=tests/mpi/local.sh
source "$(dirname "$(realpath "$0")")/local.sh"

mpirun -n 2 "$1/bin/test_mpi" --test-suite-exclude='single thread'
mpirun -n 2 "$1/bin/test_mpi" --test-suite='single thread'

aj=$1/bin/arrayjit
"$aj" run "$root/tests/mpi/made_up.aj" -o "$work/data.npz"
program=$root/examples/fashion_mnist/train.aj
one=$("$1/examples/train_fashion_mnist" "$program" "$work/data.npz" "$work/one.safetensors" | final_accuracy)
two=$(mpirun -n 2 "$1/examples/train_fashion_mnist_mpi" "$program" "$work/data.npz" "$work/two.safetensors" | final_accuracy)
echo "hundredths of a percent right: $one with one rank, $two with two"
((two > 9000)) || fail "two ranks did not learn the made-up classes"
cmp "$work/one.safetensors" "$work/two.safetensors"
