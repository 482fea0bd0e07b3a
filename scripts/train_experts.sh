#!/usr/bin/env bash
# Trains the networks behind `expert`, on one core, and writes them into agents/experts/.
# It takes about five hours, and needs an active environment with the train extra. Run it again to go on.
set -euo pipefail
cd "$(dirname "$0")/.."

trap 'exit 130' INT  # `cardzoo train` saves at Ctrl-C, and exits as if it had finished

# Each step leaves its weights in runs/experts/GAME/NAME.safetensors.
weights() { echo "runs/experts/$game/$1.safetensors"; }

# NAME WEIGHTS FLAGS: a run, of which the best or the latest weights are kept.
run() {
    local out="runs/experts/$game/$1" resume=
    [[ -e "$out/config.toml" ]] && resume=--resume
    [[ -e "$(weights "$1")" ]] && return
    cardzoo train "$game" --out "$out" $resume "${@:3}"
    cp "$out/$2.safetensors" "$(weights "$1")"
}

# WEIGHTS
start() { run start "$1" --algo selfplay --minutes 10; }

# NAME FROM MINUTES [FLAGS]
self_play() { run "$1" latest --config "configs/$game/expert.toml" --init "$(weights "$2")" --minutes "$3" "${@:4}"; }
other_table=(--transfer --set num_envs=512 --set evaluations=1 --set selection_deals=100)

# NAME FROM DECISIONS FLAGS
distil() {
    [[ -e "$(weights "$1")" ]] && return
    python scripts/distil_expert.py "$game" "$(weights "$2")" "$(weights "$1")" --steps "$3" "${@:4}"
}

ship() {
    for name; do python scripts/ship_expert.py "$(weights "$name")" "agents/experts/$game/$name.safetensors"; done
}

game=six
start best
self_play middle start 12
self_play default middle 38 --seed 1 --set learning_rate=1e-3 --set entropy=0.01 --set final_entropy=0.001 \
    --set gae_lambda=0.5 --set 'critic=[128,64]' --set selection_deals=20000
distil 4-players default 3e6 --players 4
distil 3-players 4-players 2e6 --players 3
distil 5-players 4-players 1e6 --players 5
ship default 3-players 4-players 5-players

game=spite_and_malice
start best
self_play default start 50
self_play 3-players default 5 --players 3 "${other_table[@]}"
distil must-play default 7e5 --rule must_play=true
ship default 3-players must-play

game=krambambuli
start latest
self_play middle start 11
self_play default middle 39 --seed 1
self_play romme middle 1.5 --rule melds=romme "${other_table[@]}"
ship default romme

game=la_malilla
start best
self_play middle start 33
self_play default middle 17 --seed 1 --set learning_rate=8e-4 --set entropy=0.012 --set evaluations=3
self_play first-alone middle 3 --rule teams=false "${other_table[@]}"
distil 4-alone first-alone 1e6 --rule teams=false
self_play first-3 middle 3 --players 3 "${other_table[@]}"
distil 3-players first-3 1e6 --players 3
self_play 2-players middle 6 --players 2 "${other_table[@]}"
ship default 4-alone 3-players 2-players
