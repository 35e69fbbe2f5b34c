#!/usr/bin/env bash
# A job waits, a node is rented for it, the job runs, the node is given back, and the cost is printed.
# It all happens in a temporary folder, so your own login and cluster stay as they are.
set -euo pipefail

repository=$(cd "$(dirname "$0")/.." && pwd)
programs=$(realpath -m "${WEIR_BIN_DIR:-$repository/build/release}")
readonly repository programs patience_seconds=60

fail() {
  echo "demo: $1" >&2
  exit 1
}

say() {
  printf '\n# %s\n' "$1"
}

# Prints a command line, runs it, and keeps what it printed in $output.
show() {
  printf '$ %s\n' "$1"
  bash -c "$1" | tee "$scratch/output"
  output=$(<"$scratch/output")
}

# expect PATTERN COMPLAINT
expect() {
  grep -Eq -- "$1" <<<"$output" || fail "$2"
}

await_node_gone() {
  local deadline=$((SECONDS + patience_seconds))
  until [[ $(weir get nodes --all -o csv) == *,on-demand,gone,* ]]; do
    ((SECONDS < deadline)) || fail "the node was not given back"
    sleep 0.2
  done
}

clean_up() {
  trap '' INT TERM HUP PIPE
  weir down --force --state-dir "$scratch/state" >/dev/null && rm -rf "$scratch"
}

[[ -x $programs/weir ]] || fail "there is no $programs/weir; run make first"
scratch=$(mktemp -d)
readonly scratch
unset "${!WEIR_@}"
export PATH=$programs:$PATH WEIR_CONFIG=$scratch/login.json
trap clean_up EXIT
trap 'exit 129' HUP
trap 'exit 130' INT
trap 'exit 141' PIPE
trap 'exit 143' TERM
cp -r "$repository/examples" "$scratch"
cd "$scratch"

say "Start Weir, and declare a pool that may rent nodes. Their GPUs are simulated, their processes real."
(
  # Interrupted half way, it could leave a server that is too young for the clean-up to find.
  trap '' INT TERM HUP
  show "weir up --state-dir state --listen 127.0.0.1:0 --name this-machine"
)
show "weir apply -f examples/local.yaml"

say "A local node boots in milliseconds, so forbid renting for a moment, to see a job wait."
show "sed 's/maxNodes: 3/maxNodes: 0/' examples/local.yaml | weir apply -f -"
show "weir submit --pool burst --gpus 8 --name train -- sh -c 'echo training on GPUs \$CUDA_VISIBLE_DEVICES; sleep 2'"
readonly job=$output
show "weir queue"
expect "queued.*maxNodes" "the job does not wait with its reason"

say "Allow it again. Weir rents the cheapest node that fits, and runs the job."
show "weir apply -f examples/local.yaml"
show "timeout --foreground $patience_seconds weir logs -f $job"
expect "^training on GPUs 0,1,2,3,4,5,6,7$" "the job did not get its GPUs"
show "weir wait $job"
show "weir get nodes --all"
expect "on-demand .* h100-x8" "no node was rented"

say "After two idle seconds the node is given back."
await_node_gone
show "weir get events $(weir get nodes --all -o csv | awk -F, '$2 == "on-demand" { print $1 }')"
expect "terminating +idle" "the node did not go for being idle"

say "The job pays for its time on the node. Boot and idle time are overhead."
show "weir cost --by job"
expect "^$job +work +cash .* [0-9.]*[1-9][0-9]* +USD" "the job has no cost"

say "That is all."
show "weir down"
