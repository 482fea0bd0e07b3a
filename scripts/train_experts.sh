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

# GAME NAME MINUTES FROM FLAGS: another table goes on from the network FROM.
other_table() {
    expert "$1" "$2" "$3" "$runs/$1/$4/latest.safetensors" --transfer "${@:5}" \
        --set evaluations=1 --set selection_deals=100
}
more_updates=(--set num_envs=512)

default_table six 12 best
# With more players, moves differ by little beside the luck, so these runs take short, careful steps.
careful=(--set num_envs=1024 --set learning_rate=8e-4 --set entropy=0.008 --set final_entropy=0.001
    --set gae_lambda=0.5 --set opponent_share=0.6)
other_table six first-3 3.5 default --players 3 "${careful[@]}"
other_table six 4-players 3 first-3 --players 4 "${careful[@]}"
other_table six 5-players 3 4-players --players 5 "${careful[@]}"
other_table six 3-players 3 5-players --players 3 "${careful[@]}"
rm agents/experts/six/first-3.safetensors

default_table spite_and_malice 50 best
other_table spite_and_malice 3-players 5 default --players 3 "${more_updates[@]}"

default_table krambambuli 11 latest
other_table krambambuli romme 1.5 default --rule melds=romme "${more_updates[@]}"

default_table la_malilla 33 best
other_table la_malilla 4-alone 3 default --rule teams=false "${more_updates[@]}"
other_table la_malilla 3-players 3 default --players 3 "${more_updates[@]}"
other_table la_malilla 2-players 6 default --players 2 "${more_updates[@]}"
