"""Run the benchmarks on one thread, and store them where the chapter on speed reads them."""

import argparse
import json
import os
from collections.abc import Callable, Iterator
from importlib.util import find_spec
from pathlib import Path
from typing import Any

os.environ.update(OMP_NUM_THREADS="1", MKL_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1", TOKENIZERS_PARALLELISM="false")
os.environ.update(ORT_DISABLE_TELEMETRY="1")

import torch

from benchmarks import against_peers, inference, responses, rivals, training
from benchmarks.timing import Race
from fsl_core import hardware
from fsl_core.files import atomic_write
from fsl_core.hardware import CPU

BENCHMARKS: dict[str, Callable[[], Iterator[Any]]] = {
    "induction": training.induction,
    "omniglot": training.omniglot,
    "rivals": rivals.step_times,
    "scoring": inference.scoring,
    "equation-14": inference.equation_14,
    "sampling": inference.sampling,
    "peers": against_peers.races,
    "pace": against_peers.pace,
    "setfit": against_peers.whole_setfit,
    "waits": responses.waits,
    "growth": responses.growth,
    "gpu": training.on_a_gpu,
}


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument(
        "names", nargs="*", metavar="NAME", help=f"{', '.join(BENCHMARKS)}; default: all that can run here"
    )
    parser.add_argument("--into", type=Path, default=Path(__file__).parents[1] / "book/speed", metavar="DIR")
    options = parser.parse_args()
    names = options.names or [name for name in BENCHMARKS if name != "gpu" or torch.cuda.is_available()]
    if unknown := set(names) - set(BENCHMARKS):
        parser.error(f"there is no benchmark {unknown.pop()!r}")
    if {"peers", "setfit"} & set(names) and not find_spec("setfit"):
        parser.error("peers and setfit need the [benchmarks] extra")

    precision = "bfloat16" if hardware.gains_from_bfloat16(CPU) else "no bfloat16"
    processor = f"{hardware.describe(CPU)}, {precision} instructions"
    for name in names:
        device = hardware.describe(hardware.resolve_device("cuda")) if name == "gpu" else processor
        machine = f"{device}, PyTorch {torch.__version__}"
        lines = []
        for line in BENCHMARKS[name]():
            if isinstance(line, Race):
                print(f"{line.theirs / line.ours:7.2f}×  {line.work}, against {line.against}: {line.check}", flush=True)
                line = line._asdict()
            else:
                print(line, flush=True)
            lines.append({key: float(f"{x:.4g}") if isinstance(x, float) else x for key, x in line.items()})
        with atomic_write(options.into / f"{name}.json") as file:
            file.write(json.dumps({"hardware": machine, "lines": lines}, indent=1, ensure_ascii=False).encode() + b"\n")


main()
