"""Other libraries, each timed in an environment of its own because their requirements clash."""

import json
import subprocess
import sys
from pathlib import Path

# One pip command a line. MushroomRL's own pins have no builds for Python 3.15, so its
# requirements are named here instead.
INSTALLS = {
    "gymnax": ["--ignore-requires-python gymnax==1.1.0"],  # it does not yet declare Python 3.15
    "sbx": ["sbx-rl mujoco imageio"],
    "mushroom": [
        "torch numpy scipy scikit-learn matplotlib tqdm pygame-ce opencv-python-headless",
        "gymnasium",
        "--no-deps mushroom-rl==1.10.2",
    ],
}
PYTHONS = {"sbx": "python3.14"}  # it needs dm-tree, which has no build for 3.15


def install(peer: str, folder: Path) -> Path:
    """Return the Python of the peer's environment, which is created on first use."""
    home = folder.resolve() / peer
    python = home / ("Scripts" if sys.platform == "win32" else "bin") / "python"
    receipt, wanted = home / "installed.txt", "\n".join(INSTALLS[peer])
    if not receipt.exists() or receipt.read_text() != wanted:
        print(f"Installing {peer} in {home}", file=sys.stderr)
        subprocess.run(
            [PYTHONS.get(peer, sys.executable), "-m", "venv", "--clear", home], check=True
        )
        pip = [str(python), "-m", "pip", "install", "--quiet"]
        for line in INSTALLS[peer]:
            subprocess.run([*pip, *line.split()], check=True, stdout=sys.stderr)
        receipt.write_text(wanted)
    return python


def measure(peer: str, folder: Path) -> dict[str, float]:
    """Run `benchmarks/peer_<peer>.py` in its environment. Return its seconds per step, by name."""
    command = [str(install(peer, folder)), "-m", f"benchmarks.peer_{peer}"]
    root = Path(__file__).parents[1]
    done = subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True, cwd=root)
    return json.loads(done.stdout.splitlines()[-1])
