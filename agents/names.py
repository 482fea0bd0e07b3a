"""Agents by name."""

from cardzoo.agents.base import Agent
from cardzoo.agents.baselines import BASELINES, Baseline
from cardzoo.envs.core.errors import match_name, plain

AgentLike = str | Agent


def make_agent(agent: AgentLike, seed: int | None = None) -> Agent:
    """An agent from its name. `seed` decides the chance in `act` and `act_batch`."""
    if isinstance(agent, Agent):
        return agent
    return Baseline(match_name("agent", plain(agent).removesuffix("_v0"), BASELINES), seed)
