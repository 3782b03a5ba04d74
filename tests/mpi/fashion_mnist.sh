#!/usr/bin/env bash
# Trains on the whole data set with one rank and with two, which take the same sums and so must come to the same weights.

# shellcheck source=tests/mpi/local.sh
source "$(dirname "$(realpath "$0")")/local.sh"

run=$root/examples/fashion_mnist/run
one=$("$run" train-mpi 1 "$work/one.safetensors" | final_accuracy)
two=$("$run" train-mpi 2 "$work/two.safetensors" | final_accuracy)
echo "hundredths of a percent right: $one with one rank, $two with two"
((one >= 8500 && two >= 8500)) || fail "training fell short of 85%"
cmp "$work/one.safetensors" "$work/two.safetensors"
