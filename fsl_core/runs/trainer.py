"""Train one recipe, and leave its weights and record in the store."""

from collections import defaultdict
from collections.abc import Sequence

import safetensors.torch
import torch

from fsl_core import hardware
from fsl_core.files import fingerprint
from fsl_core.runs.provenance import CODE, first_steps, training_inputs
from fsl_core.runs.records import Origin, Recipe, TrainingRecord
from fsl_core.runs.store import SHIPPED, TRAINING, WEIGHTS, Found, Store, write_run
from fsl_core.training.loop import train


def train_run(recipe: Recipe, store: Store, device: torch.device) -> Found:
    """The caller holds the run's lock."""
    folder, bfloat16 = store.folder(recipe), hardware.gains_from_bfloat16(device)
    checkpoint = folder / "checkpoint.pt"
    for leftover in folder.glob("*.partial"):  # from a run that was killed while saving
        leftover.unlink()
    first, inputs = first_steps(recipe), training_inputs(recipe)
    task = recipe.task(recipe.untrained().to(device), device)
    with hardware.true_float32():
        trained = train(task, recipe.schedule, recipe.seed, device, bfloat16, checkpoint, recipe.name, inputs[CODE])
    state = task.model.state_dict()
    weights = safetensors.torch.save(
        {name: (x.half() if x.is_floating_point() else x).cpu().contiguous() for name, x in state.items()}
    )
    record = TrainingRecord(
        config=recipe.described(),
        weights=fingerprint(weights),
        made_from=inputs,
        pretrained=recipe.pretrained(),
        curve=trained.curve,
        first_losses=first.losses,
        first_effects=first.effects,
        origin=Origin.here(task.data, device, "mixed bfloat16" if bfloat16 else "float32", trained.seconds),
    )
    write_run(folder, {WEIGHTS: weights, TRAINING: record.as_file()})
    checkpoint.unlink(missing_ok=True)
    store.changes[recipe, folder, record.weights] = ""  # it needs no check
    return Found(folder, record)


def most_similar_run(recipe: Recipe) -> TrainingRecord | None:
    """Among the shipped runs of the same model, or else of the same data set."""
    wanted, fields = recipe.described(), type(recipe).model_fields
    defaults = {name: field.default for name, field in fields.items()}  # older records lack the newer fields

    def likeness(run: TrainingRecord) -> tuple[int, bool]:
        return sum((defaults | run.config).get(x) == wanted[x] for x in wanted), not run.origin.on_a_gpu

    for prefix in (f"{recipe.name}-", recipe.name.partition("-")[0]):
        if records := [TrainingRecord.read(path) for path in sorted(SHIPPED.glob(f"{prefix}*/{TRAINING}"))]:
            return max(records, key=likeness)
    return None


def expected_seconds(recipe: Recipe) -> float:
    """Training time, at the pace of the most similar run."""
    run = most_similar_run(recipe)
    return run.origin.seconds / run.curve[-1]["step"] * recipe.schedule.steps if run else 0.0


def expected_time(recipes: Sequence[Recipe]) -> str:
    """In words. A pace that was measured on a GPU says little of a CPU's, so the two are kept apart."""
    seconds: dict[str, float] = defaultdict(float)
    for recipe in recipes:
        run = most_similar_run(recipe)
        where = "a GPU (many times that on a CPU)" if run and run.origin.on_a_gpu else "one core"
        seconds[where] += expected_seconds(recipe)
    return ", and ".join(f"about {max(1, round(total / 60))} min on {where}" for where, total in seconds.items())
