"""Other libraries, each timed in an environment of its own because their requirements clash."""

import json
import subprocess
import sys
import venv
from pathlib import Path

# One pip command a line. MushroomRL pins a torch that brings gigabytes of CUDA, which its SARSA
# never calls, so its requirements are named here instead.
INSTALLS = {
    "gymnax": ["gymnax==1.1.0"],
    "sbx": ["torch==2.13.0 sbx-rl mujoco imageio"],
    "mushroom": [
        "torch==2.13.0 numpy scipy scikit-learn matplotlib tqdm pygame opencv-python-headless",
        "gymnasium",
        "--no-deps mushroom-rl==1.10.2",
    ],
}


def install(peer: str, folder: Path) -> Path:
    """Return the Python of the peer's environment, which is created on first use."""
    home = folder.resolve() / peer
    python = home / ("Scripts" if sys.platform == "win32" else "bin") / "python"
    receipt, wanted = home / "installed.txt", "\n".join(INSTALLS[peer])
    if not receipt.exists() or receipt.read_text() != wanted:
        print(f"Installing {peer} in {home}", file=sys.stderr)
        venv.create(home, with_pip=True)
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
