"""The examples for other people's trainers. Each is skipped where its library is not installed."""

import runpy
from pathlib import Path

import pytest

import cardzoo

EXAMPLES = Path(__file__).parents[3] / "examples"


@pytest.fixture(autouse=True)
def one_thread():
    """On a busy machine, torch's threads spend their time waiting for each other."""
    torch = pytest.importorskip("torch")
    before = torch.get_num_threads()
    torch.set_num_threads(1)
    yield
    torch.set_num_threads(before)


@pytest.mark.filterwarnings("error:.*forfeit")
@pytest.mark.parametrize(
    ("example", "library"),
    [("maskable_ppo", "sb3_contrib"), ("torchrl", "torchrl"), ("tianshou", "tianshou")],
)
@pytest.mark.slow
def test_it_trains_and_plays_with_no_illegal_action(example, library):
    pytest.importorskip(library)
    from torch.optim.optimizer import register_optimizer_step_post_hook

    train = runpy.run_path(str(EXAMPLES / f"train_{example}.py"))["train"]
    gradients = []

    def note_gradient(optimizer, *_):
        gradients.append(float(optimizer.param_groups[0]["params"][0].grad.norm()))

    # The examples' envs raise an error at an illegal action, and so does a tournament.
    with register_optimizer_step_post_hook(note_gradient):
        policy = train(steps=200)
    assert gradients and all(0 < norm < float("inf") for norm in gradients)
    assert cardzoo.evaluate("six", [policy, "random"], deals=4).deals == 4
