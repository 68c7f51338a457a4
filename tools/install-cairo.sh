#!/bin/sh
# Install the Cairo library if the given Python cannot load it and no password is needed.
# Otherwise do nothing: `cogrel doctor` then says how to install it by hand.
set -u

"$1" -c 'from cogrel.stimuli.rendering.cairo import cairo; cairo()' 2>/dev/null && exit 0

has() { command -v "$1" >/dev/null 2>&1; }
as_root() { if [ "$(id -u)" = 0 ]; then "$@"; else has sudo && sudo -n "$@"; fi; }

echo "Cairo is missing. Trying to install it." >&2
if has apt-get; then
    as_root apt-get update -q && as_root apt-get install -q -y -o DPkg::Lock::Timeout=600 libcairo2
elif has dnf; then
    as_root dnf install -y cairo
elif has pacman; then
    as_root pacman -S --noconfirm --needed cairo
elif has brew; then
    brew install cairo
fi
exit 0
