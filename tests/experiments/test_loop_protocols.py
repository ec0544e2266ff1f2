"""The pools are what their names say, and the records meet what the manual promises."""

from collections import Counter

import numpy as np
import pytest

from fsl_core.data.texts import load_intent_pool
from fsl_core.experiments.catalogue import shipped_table
from fsl_core.experiments.classifiers.loop import AT_RANDOM, BEST_WITH_POOL, PICKED, POOLS, PoolGain
from fsl_core.experiments.classifiers.texts import DATASETS, DEFAULTS
from fsl_core.experiments.tables import published_figure


def drawn(dataset, kind="natural"):
    test = PoolGain(version=1, dataset=dataset, shots=5, split="test", pool=kind, size=4000, draws=1, encoder="auto")
    return test.drawn(np.random.default_rng(0))


@pytest.mark.benchmark_data
@pytest.mark.parametrize("dataset", [*DATASETS, "electronics.t4", "FewJoint"])
def test_a_pool_holds_no_query_and_no_example(dataset):
    (examples, _), pool, (queries, _) = drawn(dataset)
    assert pool and not set(pool) & {*examples, *queries}


@pytest.mark.benchmark_data
def test_each_kind_of_pool():
    source = load_intent_pool("BANKING77")
    labels = dict(zip(source.texts, source.labels.tolist(), strict=True))
    natural, skewed, mixed = (Counter(map(labels.get, drawn("BANKING77", kind)[1])) for kind in POOLS)
    assert natural.total() == skewed.total() == mixed.total() == 4000 and mixed[None] > 2650
    assert np.std(list(skewed.values())) > 1.5 * np.std(list(natural.values()))


@pytest.mark.parametrize("dataset", DATASETS)
def test_a_pool_and_picks_pay(dataset):
    loop, five, ten = shipped_table("own-texts-loop"), f"{dataset} 5-shot", f"{dataset} 10-shot"
    gains = [loop.score(name, five, "gain").value for name in POOLS.values()]
    assert gains[0] >= 2 and min(gains) >= -0.5
    assert loop.lead(PICKED, AT_RANDOM, f"{dataset}, 2 to 5 a class").value >= 2.5
    assert loop.score(DEFAULTS, ten, "out of scope, marked").value >= 70
    assert loop.score(DEFAULTS, ten, "in scope, marked").value <= 6
    ahead = [
        loop.score(BEST_WITH_POOL, x).value > published_figure("own-texts", "ICDA (quoted)", x) for x in (five, ten)
    ]
    assert ahead == [True, False]
