#!/usr/bin/env python3
"""Time the tutorial oscillator PINN in PyTorch and in JAX. Prints one JSON line.

The recipe: x'' + 4x' + 400x = 0, ten observations on [0, 0.361], a 1-32-32-1 tanh
network in float32, 30 collocation points, physics weight 1e-4, Adam at 1e-4.

    pinn_peers.py torch|jax [--steps N] [--seed S]

`torch` is the loop people write (nested autograd). `jax` is the fastest form found:
value and both derivatives carried forward together, the whole run in one compiled scan.
"""

import argparse
import json
import time

import numpy as np
from isa_hold import hold_jax

DAMPING, STIFFNESS, PHYSICS_WEIGHT, LEARNING_RATE = 4.0, 400.0, 1e-4, 1e-4
WIDTHS = (1, 32, 32, 1)
GRID = np.linspace(0, 1, 500)
COLLOCATION = np.linspace(0, 1, 30)


def exact(t: np.ndarray) -> np.ndarray:
    decay = DAMPING / 2
    omega = np.sqrt(STIFFNESS - decay**2)
    return np.exp(-decay * t) * (np.cos(omega * t) + decay / omega * np.sin(omega * t))


def column(values: np.ndarray) -> np.ndarray:
    return values.astype(np.float32)[:, None]


def run_torch(steps: int, seed: int) -> tuple[np.ndarray, dict[str, float]]:
    import torch

    torch.set_num_threads(1)
    torch.manual_seed(seed)
    nn = torch.nn
    net = nn.Sequential(nn.Linear(1, 32), nn.Tanh(), nn.Linear(32, 32), nn.Tanh(), nn.Linear(32, 1))
    adam = torch.optim.Adam(net.parameters(), lr=LEARNING_RATE)
    seen = GRID[:200:20]
    t_seen, x_seen = torch.tensor(column(seen)), torch.tensor(column(exact(seen)))
    t = torch.tensor(column(COLLOCATION), requires_grad=True)
    start = time.perf_counter()
    for _ in range(steps):
        adam.zero_grad()
        x = net(t)
        (v,) = torch.autograd.grad(x.sum(), t, create_graph=True)
        (a,) = torch.autograd.grad(v.sum(), t, create_graph=True)
        misfit = (net(t_seen) - x_seen).square().mean()
        (misfit + PHYSICS_WEIGHT * (a + DAMPING * v + STIFFNESS * x).square().mean()).backward()
        adam.step()
    timing = {"train_s": time.perf_counter() - start}
    return net(torch.tensor(column(GRID))).detach().numpy()[:, 0], timing


def run_jax(steps: int, seed: int) -> tuple[np.ndarray, dict[str, float]]:
    hold_jax()
    import jax
    import jax.numpy as jnp
    import optax

    rng = np.random.default_rng(seed)
    layers = [
        tuple(rng.uniform(-(n**-0.5), n**-0.5, shape).astype(np.float32) for shape in ((n, m), (m,)))
        for n, m in zip(WIDTHS, WIDTHS[1:], strict=False)
    ]
    seen = GRID[:200:20]
    points, x_seen = column(np.concatenate([seen, COLLOCATION])), column(exact(seen))

    def jet(layers, t):
        x, v, a = t, jnp.ones_like(t), jnp.zeros_like(t)
        for w, b in layers[:-1]:
            x, v, a = jnp.tanh(x @ w + b), v @ w, a @ w
            slope = 1 - x * x
            v, a = slope * v, slope * (a - 2 * x * v * v)
        w, b = layers[-1]
        return x @ w + b, v @ w, a @ w

    def loss(layers):
        x, v, a = jet(layers, points)
        residual = (a + DAMPING * v + STIFFNESS * x)[len(seen) :]
        return jnp.mean((x[: len(seen)] - x_seen) ** 2) + PHYSICS_WEIGHT * jnp.mean(residual**2)

    adam = optax.adam(LEARNING_RATE)

    def step(carry, _):
        layers, state = carry
        update, state = adam.update(jax.grad(loss)(layers), state)
        return (optax.apply_updates(layers, update), state), None

    def train(layers):
        return jax.lax.scan(step, (layers, adam.init(layers)), length=steps)[0][0]

    start = time.perf_counter()
    compiled = jax.jit(train).lower(layers).compile()
    ready = time.perf_counter()
    trained = jax.block_until_ready(compiled(layers))
    timing = {"compile_s": ready - start, "train_s": time.perf_counter() - ready}
    return np.asarray(jet(trained, column(GRID))[0])[:, 0], timing


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("peer", choices=["torch", "jax"])
    parser.add_argument("--steps", type=int, default=20000)
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    predicted, timing = {"torch": run_torch, "jax": run_jax}[args.peer](args.steps, args.seed)
    error = np.linalg.norm(predicted - exact(GRID)) / np.linalg.norm(exact(GRID))
    per_step = timing["train_s"] / args.steps * 1e6
    print(json.dumps({"peer": args.peer, "us_per_step": per_step, "relative_l2": float(error), **timing}))


if __name__ == "__main__":
    main()
