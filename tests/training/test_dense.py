"""The layer that skips zeros, against torch's own arithmetic."""

import pytest

torch = pytest.importorskip("torch")
pytestmark = pytest.mark.slow


@pytest.mark.parametrize(
    ("learned", "given", "outputs"), [(64, 7, 192), (33, 0, 128), (160, 0, 32), (5, 3, 7)]
)
@pytest.mark.parametrize(("relu", "by_row"), [(True, True), (False, False)])
def test_its_outputs_and_gradients_are_torchs(learned, given, outputs, relu, by_row):
    from cardzoo.training.algorithms.dense import dense

    torch.manual_seed(0)
    count, rows = 131, torch.randint(9, (131,)) if by_row else None
    inputs, others = torch.randn(count, learned).relu().requires_grad_(), torch.randn(count, given)
    weight = torch.randn(outputs, learned + given, requires_grad=True)
    bias = torch.randn((9, outputs) if by_row else outputs, requires_grad=True)
    expected = torch.cat([inputs, others], dim=1) @ weight.T + (bias[rows] if by_row else bias)
    results, pull = (
        (dense(inputs, weight, bias, relu, others, rows), expected.relu() if relu else expected),
        torch.randn(count, outputs),
    )
    found, right = ([each, *torch.autograd.grad(each, (inputs, weight, bias), pull)] for each in results)
    torch.testing.assert_close(found, right, atol=1e-4, rtol=1e-4)
