#!/usr/bin/env bash
# Runs both Fashion-MNIST examples on the whole data set, and checks what they come to.

# shellcheck source=scripts/setup.sh
source "$(dirname "$(realpath "$0")")/../../scripts/setup.sh"

run=$root/examples/fashion_mnist/run
weights=$(mktemp -d)
trap 'rm -r "$weights"' EXIT

"$run" nearest | grep -Fx 'correct: i64 = 8497' || fail "nearest neighbours got another count than exact arithmetic does"

for scheduler in sync multicore pipes native; do
  last=$(ARRAYJIT_BACKEND=${scheduler}_cc "$run" train "$weights/$scheduler.safetensors" | tail -n 1)
  echo "$scheduler: $last"
  [[ $last =~ ^epoch\ 5\ +test\ accuracy\ ([0-9]+) ]] || fail "training did not end with an accuracy"
  ((BASH_REMATCH[1] >= 85)) || fail "training fell short of 85%"
  cmp "$weights/sync.safetensors" "$weights/$scheduler.safetensors"
done
