"""Runs CuPy's own, cuBLAS's and a compiled kernel, and prints what they computed."""

import cupy


def main() -> None:
    halve = cupy.ElementwiseKernel("float32 x", "float32 y", "y = x / 2", "halve")
    values = cupy.linspace(0, 1, 256 * 256, dtype=cupy.float32).reshape(256, 256)
    total = 0.0
    for _ in range(100):
        values = halve(cupy.sin(values @ values)) + 0.01
        total += float(values.sum())
    print(total)


if __name__ == "__main__":
    main()
