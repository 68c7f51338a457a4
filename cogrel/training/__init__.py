"""Private: the one training loop and the one test loop.

They know a model only as a `Network`, which wraps it with its preprocessing and loss. Batches are unpacked in
threads, travel as `uint8`, and are preprocessed on the device, so that nothing in a step waits for it.

The seed and the epoch decide all that is random in an epoch, and the learning rate is a function of the curve
so far. So a checkpoint needs only the weights, the optimiser's moments and the curve. Within an epoch, it
also has the count of batches and the state of each generator.
"""
