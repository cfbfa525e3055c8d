"""Fits a small network with JAX, and prints what it computed."""

import os

os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"
os.environ["XLA_FLAGS"] = "--xla_gpu_autotune_level=0"  # tuning picks kernels by their times

import jax  # noqa: E402
import jax.numpy as jnp  # noqa: E402


def loss(weights: jax.Array, inputs: jax.Array) -> jax.Array:
    return jnp.mean((jnp.tanh(inputs @ weights) - inputs) ** 2)


def main() -> None:
    inputs = jax.random.normal(jax.random.key(0), (256, 256))
    weights = jnp.eye(256)
    gradient = jax.jit(jax.grad(loss))
    total = 0.0
    for _ in range(100):
        weights = weights - 0.1 * gradient(weights, inputs)
        total += float(weights.sum())
    print(jax.default_backend(), total)


if __name__ == "__main__":
    main()
