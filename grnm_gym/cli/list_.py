"""`grnm list`."""

from grnm_gym.cli.options import AsJson
from grnm_gym.cli.output import print_json, print_table
from grnm_gym.envs.catalogue import CATALOGUE


def command(as_json: AsJson = False) -> None:
    """List the built-in tasks."""
    tasks = [
        {"id": env_id, "summary": entry.summary, **entry.protocol._asdict()}
        for env_id, entry in CATALOGUE.items()
    ]
    if as_json:
        print_json({"tasks": tasks})
        return
    print_table(
        ["task", "episodes", "step cap", "summary"],
        [(task["id"], task["episodes"], task["max_steps"], task["summary"]) for task in tasks],
    )
