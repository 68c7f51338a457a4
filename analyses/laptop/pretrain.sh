#!/bin/sh
# Remakes the slot weights `cogrel/premack`. Usage: sh pretrain.sh FOLDER
set -e
out=${1:?Name a folder to write to.}
cogrel pretrain --task sd --task shaping/sosd-one-pair --out "$out" \
    --train-size 20000 --set validation_size=200 --test-size 300 --epochs 2 --set batch_size=16 \
    --set learning_rate=2e-3 --set warmup_steps=50 --set clip_norm=0.01 --set schedule=cosine \
    --set model.resolution=64 --set model.width=32 --set model.encoder_depth=3 \
    --set model.input_range=inverted --set model.ink_only=true \
    --set model.decoder=patches --set model.decoder_depth=2 --set model.patch_side=0.4375
