"""A victim over JAX, which launches a step as a CUDA graph. Batches come in three sizes."""

import random
from typing import Any

import jax
import jax.numpy as jnp

from tests.one_run.programs.options import parse_options
from tests.one_run.programs.turns import serve_turns, wait_for_start

WIDTH = 2048
BUCKETS = (2048, 4096, 12288)


def loss_of(weights: Any, inputs: Any) -> Any:
    for layer in weights:
        inputs = jnp.tanh(inputs @ layer)
    return jnp.square(inputs.astype(jnp.float32)).mean()


def descend(weights: Any, inputs: Any) -> Any:
    loss, slopes = jax.value_and_grad(loss_of)(weights, inputs)
    return [layer - 1e-3 * slope for layer, slope in zip(weights, slopes)], loss


def train(seed: int) -> None:
    data = jax.random.normal(jax.random.key(seed), (max(BUCKETS), WIDTH), jnp.bfloat16)
    weights = [data[:WIDTH] * (0.02 + layer / 1000) for layer in range(10)]
    buckets = [data[:rows] for rows in BUCKETS]
    batches = buckets + random.Random(seed).choices(buckets, k=37)
    step = jax.jit(descend, donate_argnums=0)

    def work(piece: int) -> None:
        nonlocal weights
        weights, loss = step(weights, batches[piece])
        float(loss)

    serve_turns(len(batches), seed, lambda turn: turn.repeat(work))


if __name__ == "__main__":
    options = parse_options(["jax"])
    wait_for_start()
    train(options.seed)
