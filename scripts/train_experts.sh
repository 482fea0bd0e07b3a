#!/usr/bin/env bash
# Trains the networks behind `expert`, on one core, and writes them into agents/experts/.
set -euo pipefail
cd "$(dirname "$0")/.."
runs=runs/experts

# GAME NAME MINUTES START [FLAGS]
expert() {
    cardzoo train "$1" --config "configs/$1/expert.toml" --out "$runs/$1/$2" --minutes "$3" --init "$4" "${@:5}"
    python scripts/ship_expert.py "$runs/$1/$2" "agents/experts/$1/$2.safetensors"
}

# GAME MINUTES WEIGHTS: the default table goes on from a ten-minute run's best or latest weights.
default_table() {
    cardzoo train "$1" --algo selfplay --minutes 10 --out "$runs/$1/start"
    expert "$1" default "$2" "$runs/$1/start/$3.safetensors"
}

# GAME NAME MINUTES FLAGS: the other tables go on from the default one, with more updates a minute.
other_table() {
    expert "$1" "$2" "$3" "$runs/$1/default/latest.safetensors" --transfer "${@:4}" \
        --set num_envs=512 --set evaluations=1 --set selection_deals=100
}

default_table six 12 best
for players in 3 4 5; do
    other_table six "$players-players" 1.5 --players "$players"
done
other_table six golf 1.5 --rule variant=golf

default_table spite_and_malice 50 best
other_table spite_and_malice 3-players 6 --players 3

default_table krambambuli 11 latest
other_table krambambuli romme 1.5 --rule melds=romme

default_table la_malilla 33 best
other_table la_malilla 4-alone 3 --rule teams=false
other_table la_malilla 3-players 3 --players 3
other_table la_malilla 2-players 6 --players 2
