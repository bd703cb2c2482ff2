"""Prints the speed table of docs/spiking.md, as Markdown: `python -m benchmarks.spiking`."""

import gymnasium as gym

import grnm_gym as grnm
from benchmarks.timing import Work, one_core, seconds_per_step
from grnm_gym.reports.tables import Table

DISCRETE, CONTINUOUS = "grnm/Homeostasis-v0", "grnm/HomeostasisContinuous-v0"


def bare_steps() -> Work:
    """Gymnasium's Mountain Car, without even the wrappers that `gym.make` adds."""
    env = gym.make("MountainCar-v0").unwrapped
    env.reset(seed=0)
    return lambda: len([env.step(1) for _ in range(1000)])


def population(task: str, architecture: str, modulator: str | None = None) -> Work:
    """450 agents, with every turn recorded."""
    return lambda: int(grnm.evaluate_spiking(task, architecture, modulator=modulator).age.sum())


def one_agent() -> Work:
    """`train`, through the Gymnasium env."""
    env = gym.make(DISCRETE)
    return lambda: int(grnm.train(grnm.SpikingAgent(env, seed=0), env, 1, seed=0).lengths.sum())


def main() -> None:
    works = {
        "450 agents, none": population(DISCRETE, "none"),
        "450 agents, explore": population(DISCRETE, "explore"),
        "450 agents, exploit": population(DISCRETE, "exploit"),
        "450 agents, exploit, continuous": population(CONTINUOUS, "exploit"),
        "450 agents, with driven re-uptake": population(
            "grnm/UseItOrLoseIt-v0", "driven", "reuptake"
        ),
        "one agent under train": one_agent(),
    }
    with one_core():
        yardstick = seconds_per_step(bare_steps(), seconds=1)
        times = {name: seconds_per_step(work) for name, work in works.items()}
    rows = [[name, f"{1e9 * t:,.0f}", f"{yardstick / t:.3g}"] for name, t in times.items()]
    print(
        Table(["", "ns a turn", f"turns per bare step ({1e6 * yardstick:.1f} µs)"], rows).markdown()
    )


if __name__ == "__main__":
    main()
