"""The GPU against the CPU, on data of our own."""

import pytest
import torch
from torch.testing import assert_close
from toy import TOY

from fsl_core.data import own_sentences
from fsl_core.data.own_drawings import own_drawings
from fsl_core.data.pixels import distort
from fsl_core.data.texts import LabelledTexts
from fsl_core.episodes import sample_episodes
from fsl_core.experiments.intents import Intents
from fsl_core.experiments.text_recipe import LEARNING_RATES
from fsl_core.experiments.vae_recipe import vae_recipe
from fsl_core.runs import Runs

pytestmark = pytest.mark.cuda


def assert_same_on_both(compute):
    with torch.backends.cudnn.flags(enabled=True, allow_tf32=False):
        assert_close(compute("cuda"), compute("cpu"), check_device=False, atol=2e-3, rtol=2e-3)


@pytest.mark.parametrize("head", LEARNING_RATES)
def test_a_text_models_loss_and_gradient(head):
    data = LabelledTexts.from_classes(own_sentences.SUPPORT)
    episode = sample_episodes(data.labels, data.classes, 5, 5, 3, 1, seed=0)
    model = Intents().recipe(head).changed(dropout=0).build()
    tokens = model.encoder.words.tokenise(data.texts)[torch.cat([episode.support[0], episode.queries[0]])]

    def compute(device):
        loss = model.to(device).episode_loss(tokens, episode)
        return loss.detach(), torch.autograd.grad(loss, list(model.encoder.parameters()))

    assert_same_on_both(compute)


def test_the_vaes_scores():
    model, drawings = Runs().model(vae_recipe()), own_drawings(2).transpose(0, 1)

    def compute(device):
        support, queries = model.to(device).encode(drawings.flatten(0, 1))[None].chunk(2, dim=1)
        return model.integrate(support, torch.eye(8, device=device)[None], queries)

    assert_same_on_both(compute)


def test_the_vae_takes_a_mixed_precision_step():
    model, drawings = vae_recipe().build().cuda(), own_drawings(2).flatten(0, 1).cuda()
    pixels = distort(drawings, torch.ones(16, device="cuda"))
    with torch.autocast("cuda", torch.bfloat16):
        sum(model.objective(pixels, torch.arange(16, device="cuda"), 16, 4).values()).backward()
    assert all(parameter.grad.isfinite().all() and parameter.grad.any() for parameter in model.parameters())


def test_the_loop_learns_as_well_as_on_the_cpu():
    on_gpu, on_cpu = (Runs("training", device).training(TOY) for device in ("auto", "cpu"))
    assert on_gpu.origin.hardware == torch.cuda.get_device_name()
    assert on_gpu.curve[-1]["error"] == pytest.approx(on_cpu.curve[-1]["error"], rel=0.5)
