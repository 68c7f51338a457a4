kind: study
models: small-cnn
tasks: sd
test_families: original
seeds: 2
settings: {train_size: 8, validation_size: 4, test_size: 4, batch_size: 4, epochs: 1, model.channels: [2, 2]}
grid: {learning_rate: [0.001, 0.1]}
slurm: {partition: gpu, gpus: 1, time: 4h, memory: 16G, setup: [module load cuda]}
