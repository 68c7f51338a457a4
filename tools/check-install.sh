#!/bin/sh
# Install the committed tree from a wheel and from a git URL, and use each outside the checkout.
set -eu

root=$(pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
python="$root/.venv/bin/python"
site() { "$1" -c 'import sysconfig; print(sysconfig.get_path("purelib"))'; }

git clone --quiet "$root" "$work/clone"
"$python" -m build --outdir "$work/dist" "$work/clone" >"$work/build.log" 2>&1 || { cat "$work/build.log"; exit 1; }
cd "$work"
export COGREL_CACHE="$work/cache"

for source in "$work"/dist/*.whl "git+file://$root"; do
    rm -rf env results own.yaml
    "$python" -m venv --without-pip env
    "$python" -m pip --python env/bin/python install --quiet --no-compile --no-deps "$source"
    # Borrow the dependencies, to save installing torch again. The checkout stays off the path.
    site "$python" >"$(site env/bin/python)/dependencies.pth"
    env/bin/python -c 'import cogrel, sys; assert cogrel.__file__.startswith(sys.prefix), cogrel.__file__'
    env/bin/cogrel validate "$(env/bin/cogrel new family own)"
    env/bin/cogrel evaluate --model object-files --task sd --train-size 64 --test-size 8 --epochs 1 --out results
    env/bin/cogrel pretrain --task sd --train-size 2 --test-size 1 --set validation_size=1 \
        --set model.resolution=16 --out results/slots
done
