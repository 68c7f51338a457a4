#!/bin/sh
# Pretrains the slots that study.yaml uses. Usage: sh pretrain.sh FOLDER
exec cogrel pretrain --suite art-displays --task art/displays-2 --out "${1:?Name a folder to write to.}" \
    --train-size 4000 --set validation_size=100 --test-size 300 --epochs 6 --set batch_size=8 \
    --set learning_rate=1.5e-3 --set warmup_steps=200 --set clip_norm=0.05 \
    --set schedule=step --set 'milestones=[10,15]' --set decay=0.3 \
    --set model.slots=3 --set model.resolution=32 --set model.width=32 --set model.encoder_depth=2 \
    --set model.input_range=inverted --set model.decoder=patches --set model.decoder_depth=2
