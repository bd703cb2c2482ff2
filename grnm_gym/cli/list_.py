"""`grnm list`."""

from grnm_gym.cli.options import AsJson
from grnm_gym.cli.output import print_json, print_table
from grnm_gym.envs.catalogue import CATALOGUE
from grnm_gym.pretrained import shipped
lazy from grnm_gym.grn.loading import load
lazy from grnm_gym.grn.signals import SIGNALS
lazy from grnm_gym.reports.explanation import meaning_of


def command(as_json: AsJson = False) -> None:
    """List the built-in tasks, the shipped modulators and the signals."""
    tasks = [
        {"id": env_id, "summary": entry.summary, **entry.protocol._asdict()}
        for env_id, entry in CATALOGUE.items()
    ]
    modulators = [
        {
            "name": each.name,
            "proteins": each.proteins,
            "signals": each.signals,
            "outputs": [output.name for output in each.outputs],
        }
        for each in (load(name) for name, path in shipped().items() if name == path.stem)
    ]
    signals = {name: meaning_of(name) for name in SIGNALS}
    if as_json:
        print_json({"tasks": tasks, "modulators": modulators, "signals": signals})
        return
    print_table(
        ["task", "episodes", "step cap", "summary"],
        [(task["id"], task["episodes"], task["max_steps"], task["summary"]) for task in tasks],
    )
    print()
    print_table(
        ["modulator", "proteins", "drives"],
        [(each["name"], each["proteins"], ", ".join(each["outputs"])) for each in modulators],
    )
    print()
    print_table(["signal", "meaning"], signals.items())
