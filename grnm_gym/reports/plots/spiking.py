"""A picture of a spiking agent at work."""

import gymnasium as gym
import numpy as np
from matplotlib.axes import Axes

from grnm_gym import checks
from grnm_gym.agents.spiking.agent import SpikingAgent
from grnm_gym.agents.spiking.architecture import GROUPS
from grnm_gym.agents.spiking.network import ITERATIONS, NEURONS
from grnm_gym.envs.homeostasis import Body
from grnm_gym.reports.plots import style
from grnm_gym.reports.plots.style import Picture, new_picture, styled

_MOST_TURNS = 10_000
_GROUP_COLOURS = {
    "energy": style.RED,
    "water": style.BLUE,
    "middle": style.GREY,
    "output": style.INK,
}


@styled
def plot_spikes(agent: SpikingAgent, env: gym.Env, turns: int = 100, seed: int = 0) -> Picture:
    """Let the agent live some turns, and draw its spikes, its modulators and what it gained."""
    body = env.unwrapped
    if not isinstance(body, Body):
        raise TypeError(f"env must be one of the three bodies, not {body}")
    observation, _ = env.reset(seed=seed)
    spikes, levels, changes = [], [], []
    for _turn in range(checks.whole("turns", turns, high=_MOST_TURNS)):
        observation, _, terminated, truncated, _ = env.step(agent.act(observation))
        spikes.append(agent.spikes.copy())
        levels.append(agent.levels.copy())
        changes.append((body.state["energy_change"], body.state["water_change"]))
        if terminated or truncated:
            break

    pathways = agent.design.architecture.pathways
    picture = new_picture(8, 5)
    heights = [3, *[1] * (1 + bool(pathways))]
    raster, *middle, gains = picture.subplots(len(heights), sharex=True, height_ratios=heights)
    _raster(raster, np.concatenate(spikes))
    for axes in middle:
        for pathway, level in zip(pathways, np.concatenate(levels).T, strict=True):
            colour = _GROUP_COLOURS.get(pathway.secretors, style.GREEN)
            label = f"{pathway.secretors} to {pathway.listeners}"
            axes.plot(np.arange(len(level)) / ITERATIONS, level, color=colour, lw=1, label=label)
        axes.set(ylabel="level", ylim=(0, None))
        axes.legend(loc="lower right", bbox_to_anchor=(1, 0.92), ncols=4, borderaxespad=0)
    for name, change in zip(("energy", "water"), np.transpose(changes), strict=True):
        gains.stairs(change, fill=True, color=_GROUP_COLOURS[name], alpha=0.7, label=name)
    gains.set(xlabel="turn", ylabel="change", xlim=(0, len(changes)))
    gains.legend(loc="lower right", bbox_to_anchor=(1, 0.92), ncols=2, borderaxespad=0)
    if 0 < body.state["swap_at"] < len(changes):
        for axes in picture.axes:
            axes.axvline(body.state["swap_at"], color=style.GREEN, linestyle="--", lw=1)
    return picture


def _raster(axes: Axes, spikes: np.ndarray) -> None:
    for name, colour in _GROUP_COLOURS.items():
        first, last = GROUPS[name]
        times, neurons = np.nonzero(spikes[:, first:last])
        rows = first + neurons
        axes.vlines(times / ITERATIONS, rows - 0.4, rows + 0.4, color=colour, lw=0.7)
        axes.axhline(last - 0.5, color=style.FAINT, lw=1)
    centres = [(sum(GROUPS[name]) - 1) / 2 for name in _GROUP_COLOURS]
    axes.set_yticks(centres, list(_GROUP_COLOURS))
    axes.set_ylim(NEURONS - 0.5, -0.5)
    axes.grid(False)
