"""Speed, side by side with plain PyTorch and SetFit. Run `python -m benchmarks`."""
