#!/usr/bin/env bash
# Trains on the whole data set with one rank and with two, which must do as well.

# shellcheck source=tests/mpi/local.sh
source "$(dirname "$(realpath "$0")")/local.sh"

run=$root/examples/fashion_mnist/run
one=$("$run" train-mpi 1 "$work/one.safetensors" | final_accuracy)
two=$("$run" train-mpi 2 "$work/two.safetensors" | final_accuracy)
echo "hundredths of a percent right: $one with one rank, $two with two"
((one >= 8500 && two >= 8500)) || fail "training fell short of 85%"
# Sums in another order round differently, and 1,500 steps make that visible.
((two >= one - 50)) || fail "two ranks fell more than half a percent short of one"
