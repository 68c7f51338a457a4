#!/bin/sh
# Install Debian's Chromium, in which the slow tests open the report, unless a browser is on PATH.
set -eu

has() { command -v "$1" >/dev/null 2>&1; }
as_root() { if [ "$(id -u)" = 0 ]; then "$@"; else sudo -n "$@"; fi; }

if has chromium || has chromium-browser || has google-chrome; then
    exit 0
elif has apt-get; then
    as_root apt-get update -q
    as_root apt-get install -q -y --no-install-recommends chromium
else
    echo "Install Chromium or Chrome, and put it on PATH." >&2
    exit 1
fi
