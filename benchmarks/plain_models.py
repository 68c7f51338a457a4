"""Each published model computed the plain way, from the parameters of cogrel's own module.

These follow the published descriptions to the letter: stock convolutions, explicit attention, loops over
pairs, and nothing skipped. The benchmark times them, and the tests hold the fast paths equal to them.
Each function maps (model, preprocessed inputs, labels) to (loss, logits).

They run their decoders even for inference. OCRAbs also runs the autoencoder's decoder and takes gradients
through the frozen encoder, as the published scripts do. OCRA leaves out the second forward pass that its
script makes to measure accuracy. cogrel's own forms gain by:

- Winograd's algorithm for wide convolutions on a CPU, with a relative error under 2e-5 (GAMR, slot models)
- running no decoder when only the answer is needed (SA-RN, OCRA, OCRAbs)
- applying the key and value maps to the slots, and not to every pixel (slot models)
- running the decoder's first layer once for all slots (the autoencoder)
- treating all pairs, or all objects, in one operation (SA-RN, GAMR, OCRAbs, ESBN)
- fused attention, and a last block for only the tokens that are read (CLIP-ViT, RViT, OCRAbs)
- channels-last layout, and flushing denormal numbers on a CPU (all)
"""

import itertools
from collections.abc import Callable, Iterable
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from cogrel.models.architectures.rvit import ROTATIONS
from cogrel.models.catalogue import small_form

Outcome = tuple[Tensor, Tensor]


def stock(layers: Iterable[nn.Module], x: Tensor) -> Tensor:
    """Apply layers in turn, with PyTorch's own convolutions."""
    for layer in layers:
        kind: Any = next((k for k in (nn.Conv2d, nn.ConvTranspose2d) if isinstance(layer, k)), type(layer))
        x = kind.forward(layer, x)
    return x


def scored(logits: Tensor, labels: Tensor) -> Outcome:
    return functional.cross_entropy(logits, labels), logits


def context_norm(norm: Any, z: Tensor) -> Tensor:
    return norm.weight * (z - z.mean(1, keepdim=True)) / (z.var(1, keepdim=True) + 1e-8).sqrt() + norm.bias


def pair_sum(mlp: Any, objects: Tensor, pairs: Iterable[tuple[int, ...]]) -> Any:
    return sum(mlp.rest(mlp.first(torch.cat([objects[:, i], objects[:, j]], 1))) for i, j in pairs)


def attend(attention: Any, x: Tensor) -> Tensor:
    q, k, v = (
        (x @ w.T).unflatten(2, (attention.heads, -1)).transpose(1, 2) for w in attention.qkv.weight.chunk(3)
    )
    weights = functional.dropout(
        (q @ k.mT / q.shape[-1] ** 0.5).softmax(-1), attention.dropout, attention.training
    )
    return attention.out((weights @ v).transpose(1, 2).flatten(2))


def slot_attention(module: Any, inputs: Tensor) -> tuple[Tensor, Tensor]:
    inputs = module.norm_inputs(inputs)
    keys, values = module.key(inputs), module.value(inputs)
    slots = module.draw(len(inputs))
    for _ in range(module.iterations):
        a = (module.query(module.norm_slots(slots)) @ keys.mT / slots.shape[-1] ** 0.5).softmax(1) + 1e-8
        a = a / a.sum(2, keepdim=True)
        slots = module.gru((a @ values).flatten(0, 1), slots.flatten(0, 1)).view_as(slots)
        slots = slots + module.mlp(slots)
    return slots, a


def broadcast_decode(slots: Tensor, position: Any, layers: Iterable[nn.Module]) -> Tensor:
    code = position()
    size = round(len(code) ** 0.5)
    tiled = slots.flatten(0, 1)[:, :, None, None].repeat(1, 1, size, size) + code.T.reshape(-1, size, size)
    decoded = stock(layers, tiled).unflatten(0, slots.shape[:2])
    return (decoded[:, :, :-1] * decoded[:, :, -1:].softmax(1)).sum(1)


def rectified(convs: Iterable[nn.Module]) -> list[nn.Module]:
    return [layer for conv in convs for layer in (conv, nn.ReLU())]


def encode_slots(encoder: Any, images: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    features, positions = stock(rectified(encoder.convs), images).flatten(2).mT, encoder.position()
    inputs = encoder.mlp(functional.layer_norm(features + positions, positions.shape))
    slots, a = slot_attention(encoder.attention, inputs)
    return slots, a @ features, a @ positions


def decode_slots(decoder: Any, slots: Tensor) -> Tensor:
    return broadcast_decode(slots, decoder.position, [*rectified(decoder.convs), decoder.out])


def slot_autoencoder(model: Any, images: Tensor, labels: Tensor) -> Outcome:
    redrawn = decode_slots(model.decoder, encode_slots(model.encoder, images)[0])
    return (redrawn - images).square().mean(), model(images)


def ocrabs(model: Any, images: Tensor, labels: Tensor, decoder: nn.Module | None = None) -> Outcome:
    """The published scripts also run the autoencoder's `decoder`, for a line in their log."""
    slots, z, m = encode_slots(model.encoder, images)
    if decoder is not None:
        decode_slots(decoder, slots)
    z, m = model.feature_map(context_norm(model.norm, z)), model.position_map(context_norm(model.norm, m))
    a = (z @ z.mT).softmax(2)
    tokens = [model.transformer.class_token.expand(len(z), -1)]
    for i, j in itertools.combinations_with_replacement(range(z.shape[1]), 2):
        tokens.append(model.relation_map(a[:, i, j, None]) + m[:, i] + m[:, j])
    x = torch.stack(tokens, 1)
    for block in model.transformer.blocks:
        x = x + block.dropout(attend(block.attention, block.norm(x)))
        x = x + block.dropout(block.mlp(x))
    scores = model.transformer.head(x[:, 0])
    if not model.binary:
        return scored(scores, labels)
    loss = functional.binary_cross_entropy_with_logits(scores[:, 0], labels.to(scores.dtype))
    return loss, torch.cat([torch.zeros_like(scores), scores], 1)


def sa_rn(model: Any, images: Tensor, labels: Tensor) -> Outcome:
    inputs = model.mlp(stock(model.convs, images).flatten(2).mT + model.position())
    slots = slot_attention(model.attention, inputs)[0]
    logits = model.head(pair_sum(model.relations, slots, itertools.permutations(range(slots.shape[1]), 2)))
    error = (broadcast_decode(slots, model.decoder_position, model.decoder) - images).square().sum() / len(
        images
    )
    return model.reconstruction_weight * error + functional.cross_entropy(logits, labels), logits


def gamr(model: Any, images: Tensor, labels: Tensor) -> Outcome:
    c = model.controller
    z = context_norm(c.norm, stock(model.encoder, images).flatten(2).mT)
    r, state, memory = torch.zeros_like(z[:, 0]), None, []
    n = z.shape[1] if c.average else 1
    for _ in range(c.steps):
        h, _ = state = c.lstm(r, state)
        q = c.query(h)[:, None]
        w = c.attention_norm(z + c.dropout(c.attention(z, q, q)[0])).sum(1) / n
        memory.append((z * w[:, None]).sum(1) / n)
        r = c.gate(h).relu() * w.sum(1, keepdim=True) * torch.stack(memory).sum(0)
    relations = pair_sum(c.relations, torch.stack(memory, 1), itertools.product(range(c.steps), repeat=2))
    return scored(c.head(torch.cat([h, relations], 1)), labels)


def esbn(model: Any, objects: Tensor, labels: Tensor) -> Outcome:
    c = model.controller
    z = context_norm(model.norm, torch.stack([model.encoder(image) for image in objects.unbind(1)], 1))
    r, state, memory = z.new_zeros(len(z), c.lstm.input_size), None, []
    for item in [*z.unbind(1), torch.zeros_like(z[:, 0])]:
        h, _ = state = c.lstm(r, state)
        if memory:
            d = torch.stack([(item * value).sum(1, keepdim=True) for _, value in memory])
            keys = torch.stack([key for key, _ in memory])
            confidence = (c.confidence_gain * d + c.confidence_bias).sigmoid()
            r = c.gate(h).sigmoid() * (d.softmax(0) * torch.cat([keys, confidence], 2)).sum(0)
        memory.append((c.key(h).relu(), item))
    return scored(c.head(h), labels)


def rvit(model: Any, images: Tensor, labels: Tensor) -> Outcome:
    def norm(module: Any, x: Tensor) -> Tensor:
        return module.weight * (x - x.mean(2, keepdim=True)) / (x.std(2, keepdim=True) + 1e-6) + module.bias

    x = images
    for layer in model.stem:
        x = functional.conv2d(x, layer.kernel(), layer.bias.repeat(ROTATIONS), layer.stride, padding=1)
        x = layer.norm(x.reshape(len(x) * ROTATIONS, -1, *x.shape[2:])).relu().reshape(x.shape)
    x = torch.cat([model.class_token.expand(len(x), 1, -1), model.embedding(x.flatten(2).mT)], 1)
    x, block, read = model.dropout(x + model.positions), model.block, []
    for t in range(len(model.log_variances)):
        x = x + model.sinusoids[: x.shape[1]] + model.sinusoids[t]
        if read:
            read[-1] = x[:, 0]  # The published code adds in place, which changes the token last read.
        x = x + attend(block.attention, norm(block.attention_norm, x))
        x = x + block.convs(norm(block.conv_norm, x).mT).mT
        read.append(x[:, 0])
    steps = torch.stack([model.head(token) for token in read])
    errors = torch.stack([functional.cross_entropy(logits, labels) for logits in steps])
    chosen = steps.softmax(2).amax(2).argmax(0)
    loss = (0.5 * ((-model.log_variances).exp() * errors + model.log_variances)).mean()
    return loss, steps[chosen, torch.arange(len(x), device=x.device)]


def _filters(window: Any, state: Tensor) -> list[Tensor]:
    x, y, v, d = window.map(state)[:, :, None, None].unbind(1)
    n, size = len(window.offsets), len(window.pixels)
    i = torch.arange(1, n + 1, device=state.device)[:, None]
    filters = []
    for a in (x, y):
        mu = (size + 1) / 2 * (a + 1) + (i - (n + 1) / 2) * ((size - 1) / (n - 1) * d.exp())
        f = (-((window.pixels - mu) ** 2) / (2 * v.exp())).exp()
        filters.append(f / (f.sum(2, keepdim=True) + size * 1e-8))
    return filters


def _route(capsules: Any, primary: Tensor) -> Tensor:
    votes = (capsules.weight @ primary[:, None, :, :, None])[..., 0]
    b = torch.zeros_like(votes[..., :1])
    c = b + 1 / votes.shape[1]
    for last in [False] * (capsules.rounds - 1) + [True]:
        s = (c * (votes if last else votes.detach())).sum(2, keepdim=True)
        length = s.norm(dim=3, keepdim=True)
        v = s * length**2 / ((1 + length**2) * (length + 1e-8))
        if not last:
            b = b + (v * votes.detach()).sum(3, keepdim=True)
            c = 0.01 + 0.99 * (b - b.amin(1, keepdim=True)) / (
                b.amax(1, keepdim=True) - b.amin(1, keepdim=True)
            )
    return v[:, :, 0]


def ocra(model: Any, images: Tensor, labels: Tensor) -> Outcome:
    image, n = images[:, 0], len(model.read_window.offsets)
    zeros = image.new_zeros(len(image), model.decoder.hidden_size)
    encoded = decoded = (zeros, zeros)
    canvas, lengths = torch.zeros_like(image), []
    for _ in range(model.steps):
        fx, fy = _filters(model.read_window, decoded[0])
        x = (fy @ image @ fx.mT)[:, None]
        for start in (0, 5):
            conv, norm, pool, relu, dropout = model.features[start : start + 5]
            x = dropout(pool(relu(norm(conv(x)))))
        encoded = model.encoder(torch.cat([x.flatten(1), decoded[0]], 1), encoded)
        v = _route(model.capsules, model.primary(encoded[0]).view(len(image), -1, 8))
        decoded = model.decoder(v.flatten(1), decoded)
        fx, fy = _filters(model.write_window, decoded[0])
        canvas = canvas + (fy.mT @ model.patch(decoded[0]).view(-1, n, n) @ fx).relu()
        lengths.append(v.norm(dim=2))
    y = torch.stack(lengths).sum(0)
    y, on = y / y.amax(1, keepdim=True), model.object_capsules
    target = torch.cat([torch.ones_like(y[:, :on]), functional.one_hot(labels, y.shape[1] - on)], 1)
    weight = torch.cat([torch.ones_like(y[:, :on]), torch.full_like(y[:, on:], 2)], 1)
    margin = weight * (target * (0.9 - y).relu() ** 2 + 0.5 * (1 - target) * (y - 0.1).relu() ** 2)
    return 60 * (canvas.clamp(0, 1) - image).square().mean() + margin.sum(1).mean(), y[:, on:].log()


PLAIN: dict[str, Callable[..., Outcome]] = {
    "resnet50": lambda model, images, labels: scored(model(images), labels),
    "clip-vit": lambda model, images, labels: scored(model.head(model.tower(images)), labels),
    "rvit": rvit,
    "sa-rn": sa_rn,
    "ocra": ocra,
    "gamr": gamr,
    "ocrabs": ocrabs,
    "esbn": esbn,
    "slot-autoencoder": slot_autoencoder,
}
# The small slot models attend only to ink, which no published description does.
PLAIN |= {small_form(name): PLAIN[name] for name in ("resnet50", "rvit", "ocra", "gamr")}
