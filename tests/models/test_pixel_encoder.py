"""The encoder's shortcuts give what PyTorch's own layers give."""

from unittest.mock import Mock

import pytest
import torch
import torch.nn.functional as F
from torch.testing import assert_close

from fsl_core.data.pixels import to_pixels
from fsl_core.hardware import gains_from_winograd
from fsl_core.models import winograd
from fsl_core.models.pixel_encoder import PixelEncoder
from fsl_core.provenance import CPU


@pytest.fixture
def transforms(monkeypatch):
    """Turns Winograd's method on, whatever the processor, and counts its uses."""
    monkeypatch.setattr(winograd, "gains_from_winograd", lambda device: True)
    monkeypatch.setattr(winograd, "_transforms", Mock(wraps=winograd._transforms))
    torch.manual_seed(0)
    return winograd._transforms


@pytest.mark.parametrize("stride", [1, 2])
@pytest.mark.parametrize("side", [1, 2, 4, 7, 9, 14])
def test_winograd_gives_a_convolution_and_its_gradients(transforms, side, stride):
    x, weight, bias = (torch.randn(*shape, requires_grad=True) for shape in [(64, 64, side, side), (5, 64, 3, 3), [5]])
    fast, direct = winograd.convolution(weight, bias, stride)(x), F.conv2d(x, weight, bias, stride, 1)
    pull = torch.randn_like(direct)
    ours, theirs = ([y, *torch.autograd.grad(y, [x, weight, bias], pull)] for y in (fast, direct))
    assert transforms.called
    for found, expected in zip(ours, theirs, strict=True):
        assert_close(found, expected, rtol=0, atol=1e-4 * expected.abs().max().item())


def test_codes_are_the_layers_own_in_a_crowd_or_alone(transforms):
    encoder, drawings = PixelEncoder([32, 64, 64, 96], 8), torch.randint(256, (150, 56, 56), dtype=torch.uint8)
    with torch.no_grad():
        for name, values in encoder.state_dict().items():
            if name.endswith((".1.weight", ".1.bias", "running_mean", "running_var")):
                values.uniform_(0.1, 1)
    expected = torch.cat([encoder.eval()(to_pixels(part)) for part in drawings.split(10)])
    assert_close(encoder.codes(drawings[:1]), expected[:1], rtol=0, atol=1e-5)
    assert not transforms.called
    codes = encoder.codes(drawings)
    assert transforms.called
    assert_close(codes, expected, rtol=0, atol=1e-5)
    ours, theirs = (torch.autograd.grad(y.sum(), next(encoder.parameters()))[0] for y in (codes, expected))
    assert (ours - theirs).norm() < 1e-3 * theirs.norm()


def test_scoring_in_inference_mode_does_not_spoil_training(transforms):
    transforms._mock_wraps.cache_clear()
    encoder, pixels = PixelEncoder([32], 2), torch.rand(64, 1, 28, 28)
    with torch.inference_mode():
        encoder.codes(pixels)
    encoder(pixels).sum().backward()
    assert all(weight.grad.any() for weight in encoder.parameters())


def test_winograd_is_never_used_in_reduced_precision_or_on_a_gpu(monkeypatch):
    monkeypatch.setattr(torch.backends.cpu, "get_cpu_capability", lambda: "AVX2")
    assert gains_from_winograd(CPU) and not gains_from_winograd(torch.device("cuda"))
    with torch.autocast("cpu", torch.bfloat16):
        assert not gains_from_winograd(CPU)


def test_a_pixel_is_the_mean_of_four():
    drawings = torch.randint(256, (3, 56, 56), dtype=torch.uint8)
    assert_close(to_pixels(drawings), F.avg_pool2d(drawings[:, None] / 255, 2))
