#!/bin/sh
# Fetch the pinned jsPsych from npm into build/, for the browser tests. Its hash is checked when it is used.
set -eu
cd "$(dirname "$0")/.."

version=$(sed -n 's/^VERSION = "\(.*\)"$/\1/p' cogrel/experiments/jspsych.py)
[ -f "build/jspsych-$version.tgz" ] && exit 0
if ! command -v npm >/dev/null 2>&1; then
    echo "Install Node.js, which has npm." >&2
    exit 1
fi
mkdir -p build
npm pack --silent --ignore-scripts --pack-destination build "jspsych@$version"
