#!/usr/bin/env python3
"""Time one Aether training step in JAX or PyTorch. Prints one JSON line.

The model is the "paper" architecture of docs/aether.md in 3-D, written to be as fast as
the framework allows: dense all-pairs tensors, the node terms of each edge layer projected
once per node, and the whole step compiled.

    aether_peers.py jax|torch|torch-compile [--batch 128] [--objects 20] [--hidden 64]

Pin it with taskset to choose how many cores it gets. `jax` is the fastest of the three; its
batch must be a multiple of four times the cores.
"""

import argparse
import json
import math
import os
import resource
import time

import numpy as np
from isa_hold import add_xla_flag, hold_jax

LAYERS, FIELD_WIDTH, EMBEDDING, EDGE_FEATURES, NODE_FEATURES = 4, 32, 16, 26, 9
JAX_SLICE = 4


def initial_weights(hidden: int, rng: np.random.Generator) -> dict[str, np.ndarray]:
    shapes = {
        "field0": (6 + EMBEDDING, FIELD_WIDTH),
        "field1": (FIELD_WIDTH, FIELD_WIDTH),
        "field2": (FIELD_WIDTH, 3),
        "lift": (NODE_FEATURES, hidden),
        "out0": (hidden, hidden),
        "out1": (hidden, hidden),
        "out2": (hidden, 3),
    }
    for layer in range(LAYERS):
        shapes[f"edge{layer}a"] = (3 * hidden if layer else EDGE_FEATURES, hidden)
        shapes[f"edge{layer}b"] = (hidden, hidden)
        shapes[f"node{layer}a"] = (hidden, 2 * hidden)
        shapes[f"node{layer}b"] = (2 * hidden, hidden)
    weights = {"classes": rng.normal(size=(3, EMBEDDING))}
    for name, (fan_in, fan_out) in shapes.items():
        bound = fan_in**-0.5
        weights[name] = rng.uniform(-bound, bound, (fan_in, fan_out))
        weights[name + ".bias"] = rng.uniform(-bound, bound, fan_out)
    return {name: value.astype(np.float32) for name, value in weights.items()}


def geometry(xp, pos, vel):
    """Each object's frame (columns are its axes) and the pair features that no weight touches."""
    azimuth = xp.arctan2(vel[..., 1], vel[..., 0])
    polar = xp.arccos(xp.clip(vel[..., 2] / (xp.sqrt((vel**2).sum(-1)) + 1e-7), -1, 1))
    ca, sa, cp, sp = xp.cos(azimuth), xp.sin(azimuth), xp.cos(polar), xp.sin(polar)
    rows = ([cp * ca, -sa, sp * ca], [cp * sa, ca, sp * sa], [-sp, 0 * sp, cp])
    frame = xp.stack([xp.stack(row, -1) for row in rows], -2)
    offset = xp.einsum("bipq,bijp->bijq", frame, pos[:, None] - pos[:, :, None])
    turn = xp.einsum("bipq,bjpr->bijqr", frame, frame)
    distance = xp.sqrt((offset**2).sum(-1))
    angles = [
        xp.arctan2(turn[..., 1, 0], turn[..., 0, 0]) / math.pi,
        xp.arcsin(xp.clip(-turn[..., 2, 0], -1, 1)) / math.pi,
        xp.arctan2(turn[..., 2, 1], turn[..., 2, 2]) / math.pi,
        distance,
        xp.arctan2(offset[..., 1], offset[..., 0]),
        xp.arccos(xp.clip(offset[..., 2] / (distance + 1e-7), -1, 1)),
    ]
    seen_velocity = xp.einsum("bipq,bjp->bijq", frame, vel)
    return frame, xp.concatenate([offset, xp.stack(angles, -1), seen_velocity], -1), distance


def predict(xp, silu, w, pos, vel, charge, class_one_hot, others):
    """Future positions. Axis i receives, axis j sends; `others` is 1/(n-1) off the diagonal."""

    def dense(name, x):
        return x @ w[name] + w[name + ".bias"]

    hidden = w["lift"].shape[1]
    query = xp.concatenate([pos, vel, class_one_hot @ w["classes"]], -1)
    force = dense("field2", silu(dense("field1", silu(dense("field0", query)))))
    frame, pair, distance = geometry(xp, pos, vel)
    own = xp.concatenate([0 * pos, *(xp.einsum("bipq,bip->biq", frame, u) for u in (vel, force))], -1)
    given = xp.stack([charge[:, None] * charge[:, :, None], distance], -1)
    pair = xp.concatenate([pair, xp.einsum("bipq,bjp->bijq", frame, force), given], -1)

    node, split = dense("lift", own), EDGE_FEATURES - NODE_FEATURES
    for layer in range(LAYERS):
        first, bias = w[f"edge{layer}a"], w[f"edge{layer}a.bias"]
        if layer == 0:
            edge = pair @ first[:split] + (own @ first[split:] + bias)[:, :, None]
        else:
            sender, receiver = node @ first[:hidden], node @ first[hidden : 2 * hidden] + bias
            edge = edge @ first[2 * hidden :] + sender[:, None] + receiver[:, :, None]
        edge = silu(dense(f"edge{layer}b", silu(edge)))
        node = node + (edge * others[:, :, None]).sum(2)
        node = node + dense(f"node{layer}b", silu(dense(f"node{layer}a", node)))
    step = dense("out2", silu(dense("out1", silu(dense("out0", node)))))
    return pos + xp.einsum("bipq,biq->bip", frame, step)


def jax_step(weights, inputs, target):
    """One shard per core, each walked in slices small enough to stay in cache."""
    cores = len(os.sched_getaffinity(0))
    add_xla_flag(f"--xla_force_host_platform_device_count={cores}")
    hold_jax()
    import jax
    import jax.numpy as jnp
    import optax

    adam = optax.adamw(1e-3, weight_decay=1e-12)
    *scenes, others = inputs
    shards = [x.reshape(cores, -1, JAX_SLICE, *x.shape[1:]) for x in (*scenes, target)]

    def loss(w, piece):
        error = predict(jnp, jax.nn.silu, w, *piece[:-1], others) - piece[-1]
        return jnp.sum(error**2) / target.size

    def update(w, state, shard):
        def add(total, piece):
            return jax.tree.map(jnp.add, total, jax.grad(loss)(w, piece)), None

        grad = jax.lax.psum(jax.lax.scan(add, jax.tree.map(jnp.zeros_like, w), shard)[0], "core")
        change, state = adam.update(grad, state, w)
        return optax.apply_updates(w, change), state

    update = jax.pmap(update, axis_name="core")
    carry = list(jax.tree.map(lambda x: np.stack([x] * cores), (weights, adam.init(weights))))

    def step():
        carry[:] = jax.block_until_ready(update(*carry, shards))

    return step


def torch_step(weights, inputs, target, compiled):
    import torch

    torch.set_num_threads(len(os.sched_getaffinity(0)))
    w = {name: torch.tensor(value, requires_grad=True) for name, value in weights.items()}
    inputs, target = [torch.tensor(x) for x in inputs], torch.tensor(target)
    adam = torch.optim.AdamW(w.values(), lr=1e-3, weight_decay=1e-12, fused=True)

    def loss():
        return (predict(torch, torch.nn.functional.silu, w, *inputs) - target).square().mean()

    loss = torch.compile(loss) if compiled else loss

    def step():
        adam.zero_grad()
        loss().backward()
        adam.step()

    return step


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("peer", choices=["jax", "torch", "torch-compile"])
    for name, default in (("batch", 128), ("objects", 20), ("hidden", 64), ("steps", 15), ("rounds", 1)):
        parser.add_argument(f"--{name}", type=int, default=default)
    args = parser.parse_args()

    rng = np.random.default_rng(0)
    pos, vel = rng.normal(size=(2, args.batch, args.objects, 3))
    classes = rng.choice([0, 2], (args.batch, args.objects))
    others = (1 - np.eye(args.objects)) / (args.objects - 1)
    inputs = [x.astype(np.float32) for x in (pos, vel, classes - 1, np.eye(3)[classes], others)]
    problem = initial_weights(args.hidden, rng), inputs, (pos + vel).astype(np.float32)
    step = jax_step(*problem) if args.peer == "jax" else torch_step(*problem, args.peer == "torch-compile")

    seconds = []
    for _ in range(args.rounds * args.steps + 3):
        start = time.perf_counter()
        step()
        seconds.append(time.perf_counter() - start)
    print(
        json.dumps(
            {
                "peer": args.peer,
                "cores": len(os.sched_getaffinity(0)),
                "parameters": sum(value.size for value in problem[0].values()),
                "ms_per_step": float(np.median(np.reshape(seconds[3:], (args.rounds, -1)), axis=1).min()) * 1e3,
                "first_step_s": seconds[0],
                "peak_mb": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024,
            }
        )
    )


if __name__ == "__main__":
    main()
