"""A spiking agent at work, and measures that are compared across optimiser runs."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

import gymnasium as gym
import numpy as np
from matplotlib.axes import Axes

from grnm_gym import checks
from grnm_gym.agents.spiking.agent import SpikingAgent
from grnm_gym.agents.spiking.architecture import GROUPS
from grnm_gym.agents.spiking.network import ITERATIONS, NEURONS
from grnm_gym.envs.homeostasis import Body
from grnm_gym.reports.plots import style
from grnm_gym.reports.plots.style import Picture, add_legend, new_picture, styled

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


@styled
def plot_runs(panels: Mapping[str, Mapping[str, np.ndarray]]) -> Picture:
    """A panel for each measure, with a dot for each run of each named network, and their mean."""
    picture = new_picture(3 * len(panels), 3)
    row = picture.subplots(1, len(panels), squeeze=False)[0]
    for axes, (title, groups) in zip(row, panels.items(), strict=True):
        for x, (values, colour) in enumerate(zip(groups.values(), style.COLOURS, strict=False)):
            axes.plot(x + np.linspace(-0.2, 0.2, len(values)), values, "o", color=colour, ms=4)
            axes.hlines(np.mean(values), x - 0.35, x + 0.35, color=colour)
        axes.set_xticks(range(len(groups)), list(groups), rotation=30, ha="right")
        axes.set_title(title)
        axes.grid(False, axis="x")
    return picture


@styled
def plot_curves(
    x: Sequence[float] | np.ndarray,
    panels: Mapping[str, Mapping[str, np.ndarray]],
    colours: Mapping[str, str],
    label: str,
    evenly: bool = False,
) -> Picture:
    """A panel for each measure, with each named (runs, x) array's mean and standard error.

    `evenly` spaces the values of x alike, whatever their size.
    """
    picture = new_picture(max(7.5, 2.8 * len(panels)), 3.3)
    row = picture.subplots(1, len(panels), squeeze=False)[0]
    places = np.arange(len(x)) if evenly else x
    for axes, (title, groups) in zip(row, panels.items(), strict=True):
        for name, runs in groups.items():
            mean, error = runs.mean(axis=0), runs.std(axis=0) / np.sqrt(max(len(runs) - 1, 1))
            axes.plot(places, mean, color=colours[name])
            axes.fill_between(
                places, mean - error, mean + error, color=colours[name], alpha=0.15, lw=0
            )
        if evenly:
            axes.set_xticks(places, [f"{value:g}" for value in x])
        axes.set(title=title, xlabel=label)
    add_legend(picture, {name: colours[name] for name in groups})
    return picture
