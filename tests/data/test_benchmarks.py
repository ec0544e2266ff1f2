from itertools import combinations

import pytest
import torch

from fsl_core.data.arsc import load_arsc_targets, load_arsc_training, load_arsc_validation
from fsl_core.data.omniglot import load_omniglot
from fsl_core.data.texts import load_clinc150, load_fewjoint

pytestmark = pytest.mark.benchmark_data


@pytest.mark.parametrize(
    ("load", "sizes"),
    [(load_clinc150, [90, 20, 40]), (load_fewjoint, [77, 13, 37]), (load_omniglot, [4112, 688, 1692])],
)
def test_class_splits_are_disjoint(load, sizes):
    splits = [set(load(split).classes) for split in ("train", "validation", "test")]
    assert [len(classes) for classes in splits] == sizes
    assert not any(one & other for one, other in combinations(splits, 2))


def test_omniglot_classes_are_quarter_turns_of_light_ink():
    glyphs = load_omniglot("validation")
    assert glyphs.drawings.shape == (688, 20, 56, 56)
    assert torch.equal(glyphs.drawings[5], glyphs.drawings[4].rot90(1, (1, 2)))
    assert glyphs.drawings.flatten(2).amax(2).min() == 255 and glyphs.drawings.float().mean() < 64


def test_no_arsc_query_is_trained_on_or_drawn_as_a_support():
    targets, validation, training = load_arsc_targets(), load_arsc_validation(), load_arsc_training()
    assert (len(targets), len(validation), len(training)) == (12, 6, 51)
    assert sum(len(task.queries.texts) for task in targets.values()) == 9165
    assert all(task.support.labels.bincount().tolist() == [5, 5] for task in targets.values())

    domains = [{name.partition(".")[0] for name in tasks} for tasks in (targets, validation, training)]
    queries = [{text for task in tasks.values() for text in task.queries.texts} for tasks in (targets, validation)]
    reviews = [*queries, {text for task in training.values() for text in task.texts}]
    assert not any(one & other for sets in (domains, reviews) for one, other in combinations(sets, 2))
    assert not any(set(task.pool.texts) & set(task.queries.texts) for task in [*targets.values(), *validation.values()])
