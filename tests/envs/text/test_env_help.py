"""`help(env)` describes the env's own game."""

import copy
import pickle
import pydoc

from support import env_id, every_game

import cardzoo


@every_game
def test_it_gives_the_spaces_the_rewards_and_the_options(game):
    env = cardzoo.make_env(game, reward="win", observation="raw", match=True)
    shown = " ".join(pydoc.render_doc(env, renderer=pydoc.plaintext).split())
    size, actions = env.observation_layout.size, env.action_space("player_0").n
    wanted = [env_id(game), f"Discrete({actions})", f"Box(({size},)", env.action_name(actions - 1)]
    wanted += [
        "reward='win'",
        f"divided by {env.reward_scale}",
        "match=True (true or false, by default False)",
    ]
    wanted += [f"[{field.start}:{field.stop}] {field.name}" for field in env.observation_layout.fields]
    assert [each for each in wanted if each not in shown] == []
    for twin in (pickle.loads(pickle.dumps(env)), copy.deepcopy(env)):
        assert type(twin) is cardzoo.CardEnv and twin.__doc__ == env.__doc__


def test_the_class_keeps_its_own():
    assert "A card game for the agents" in pydoc.render_doc(cardzoo.CardEnv)
