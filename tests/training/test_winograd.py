import copy

import pytest

torch = pytest.importorskip("torch", reason="needs the train extra")

from pcbbench.training.winograd import use_winograd  # noqa: E402


def results(network, x):
    x = x.clone().requires_grad_()
    y = network(x)
    return y, *torch.autograd.grad(y.square().sum(), [x, *network.parameters()])


@pytest.mark.parametrize("layout", [torch.channels_last, torch.contiguous_format])
@pytest.mark.parametrize("bias", [True, False])
def test_output_and_gradients_equal_torchs_own(layout, bias):
    torch.manual_seed(0)
    layer = torch.nn.Conv2d(136, 128, 3, padding=1, bias=bias)
    plain = torch.nn.Sequential(layer, torch.nn.SiLU(inplace=True)).to(memory_format=layout)
    fast = copy.deepcopy(plain)
    use_winograd(fast)
    x = torch.randn(3, 136, 8, 12).contiguous(memory_format=layout)
    for ours, theirs in zip(results(fast, x), results(plain, x), strict=True):
        assert 0 < (ours - theirs).abs().max() < 1e-4 * theirs.abs().max()
    assert fast.state_dict().keys() == plain.state_dict().keys()


@pytest.mark.parametrize(
    ("options", "height"),
    [
        ({"stride": 2}, 16),
        ({"dilation": 2}, 16),
        ({"groups": 2}, 16),
        ({"padding": 0}, 16),
        ({}, 18),
    ],
)
def test_other_convolutions_and_sizes_are_left_to_torch(options, height):
    layer = torch.nn.Conv2d(128, 128, 3, **{"padding": 1} | options)
    x = torch.randn(2, 128, height, 16)
    wanted = layer(x)
    use_winograd(layer)
    assert layer(x).equal(wanted)
