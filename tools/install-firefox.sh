#!/bin/sh
# Install Debian's Firefox, and conda-forge's geckodriver into build/, unless they are on PATH.
set -eu
cd "$(dirname "$0")/.."

has() { command -v "$1" >/dev/null 2>&1; }
as_root() { if [ "$(id -u)" = 0 ]; then "$@"; else sudo -n "$@"; fi; }
lacking() { echo "Install $1, and put it on PATH." >&2; exit 1; }

if ! has firefox && ! has firefox-esr; then
    has apt-get || lacking Firefox
    as_root apt-get update -q
    as_root apt-get install -q -y --no-install-recommends firefox-esr
fi
if ! has geckodriver && [ ! -x build/geckodriver/bin/geckodriver ]; then
    has micromamba || lacking "geckodriver or micromamba"
    micromamba create --quiet --yes --prefix "$PWD/build/geckodriver" --override-channels --channel conda-forge geckodriver
fi
