"""Speed, side by side with plain PyTorch and with peers. Run `python -m benchmarks`."""
