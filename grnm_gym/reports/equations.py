"""A modulator as equations, in plain text or in LaTeX."""

import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from grnm_gym.grn.interface import BaseModulator
from grnm_gym.grn.outputs import SWITCH_MARGIN, SWITCH_POWER, Output
from grnm_gym.grn.sources import factors_of, gate_of
from grnm_gym.reports.tables import escaped_for_latex

SYMBOLS = {"alpha": "α", "gamma": "γ", "lam": "λ", "epsilon": "ε"}
_TERMS_A_LINE = 4
_SHARES = {
    "quadratic": "{x}^2",
    "cubic": "{x}^3",
    "flipped_quadratic": "(1 - (1 - {x})^2)",
    "flipped_cubic": "(1 - (1 - {x})^3)",
    "switch": "switch({x})",
    "log_switch": "switch({x})",
}
_SWITCH = (
    f"clip({1 + 2 * SWITCH_MARGIN:g} * x^{SWITCH_POWER} / "
    f"(x^{SWITCH_POWER} + (1 - x)^{SWITCH_POWER}) - {SWITCH_MARGIN:g}, 0, 1)"
)
_TOKENS = re.compile(r"\0(\d+)\0|(\d)e\+?(-?)0*(\d+)|[a-z]{2,}| \* |←|\[|\]")


class Equations(NamedTuple):
    """Lines in which a name from outside stands as its place in `names`, between two NULs."""

    lines: list[str]
    names: list[str]

    def text(self) -> str:
        """As plain text."""
        return re.sub(r"\0(\d+)\0", lambda found: self.names[int(found[1])], "\n".join(self.lines))

    def latex(self) -> str:
        """As an `align*` of the amsmath package."""

        def spelt(found: re.Match[str]) -> str:
            if found[1]:
                return rf"\text{{{escaped_for_latex(self.names[int(found[1])])}}}"
            if found[2]:
                return rf"{found[2]} \cdot 10^{{{found[3]}{found[4]}}}"
            marks = {" * ": r" \cdot ", "←": r"\gets", "[": "_{", "]": "}"}
            return marks.get(found[0], rf"\operatorname{{{found[0]}}}")

        rows = []
        for line in self.lines:
            line = re.sub(r"\^(\w\[[^]]*\])", r"^{\1}", line)
            line = re.sub("[=←]", r"&\g<0>", line, count=1) if line[0] != " " else rf"&\quad{line}"
            rows.append(_TOKENS.sub(spelt, line))
        return "\\begin{align*}\n" + " \\\\\n".join(rows) + "\n\\end{align*}"


def acting_inputs(modulator: BaseModulator, signals: Mapping[str, np.ndarray] | None) -> list[str]:
    """The inputs that have a weight, without those whose gate stayed closed in these steps."""
    weighted = zip(modulator.inputs, map(np.any, modulator.matrix.T), strict=False)
    return [
        name
        for name, has_weight in weighted
        if has_weight
        and (signals is None or np.any(np.prod([signals[s] for s in factors_of(name)[:-1]], 0)))
    ]


def signals_in(inputs: Sequence[str]) -> list[str]:
    """Each signal that these inputs hear, once."""
    return list(dict.fromkeys(signal for name in inputs for signal in factors_of(name)))


def equations_of(
    modulator: BaseModulator, inputs: Sequence[str], multiples: Sequence[str] = ()
) -> Equations:
    """One step of the modulator, with only these of its inputs. Weights have four digits."""
    names: list[str] = []

    def named(name: str) -> str:
        names.append(name)
        return f"\0{len(names) - 1}\0"

    outputs = [named(SYMBOLS.get(name, name)) for name in modulator.driven]
    regulators = [f"r{number + 1}" for number in range(modulator.regulators)]
    targets = outputs if modulator.logistic else ["0", *outputs, *regulators]
    # Weights that are multiples of the normaliser's are the ones that can be read.
    unit = 1.0 if modulator.logistic else float(f"{np.abs(modulator.matrix[0]).max() or 1:.4g}")
    lines = []
    for target, row in zip(targets, modulator.matrix / unit, strict=True):
        terms: dict[str, list[tuple[float, str]]] = {"": []}
        for name, weight in zip(modulator.inputs, row, strict=False):
            if weight and name in inputs:
                signal = factors_of(name)[-1]
                heard = "" if signal == "constant" else f" * {named(signal)}"
                terms.setdefault(gate_of(name), []).append((weight, heard))
        inner = zip(row[len(modulator.inputs) :], regulators, strict=True)
        terms[""] += [(weight, f" * c[{name}]") for weight, name in inner if weight]
        first, *rest = _sum(terms.pop(""))
        for gate, behind in terms.items():
            opening, *others = _sum(behind)
            rest += [f"+ {' * '.join(map(named, factors_of(gate)))} * ({opening}", *others]
            rest[-1] += ")"
        lines += [f"u[{target}] = {first}", *(f"    {line}" for line in rest)]
    if modulator.logistic:
        lines.append("x[i] = 1 / (1 + exp(-u[i]))")
    else:
        lines.append(f"c[i] ← max(0, c[i] + {unit:g} * u[i])")
        lines += ["c[i] ← c[i] / sum(c)", "x[i] = c[i] / (c[i] + c[0] + 0.001)"]
    if any(output.steep for output in modulator.outputs):
        lines.append(f"switch(x) = {_SWITCH}")
    for symbol, output in zip(outputs, modulator.outputs, strict=True):
        value, own = _curve(output, f"x[{symbol}]"), f"start({symbol})"
        if output.curve == "complement":
            value = f"1 - (1 - {own}) * ({value})"
        elif output.name in multiples:
            value = f"{own} * ({value})" if output.relative else f"{own} * max(0.02, 2 * ({value}))"
        lines.append(f"{symbol} = {value}")
    return Equations(lines, names)


def _sum(terms: list[tuple[float, str]]) -> list[str]:
    signed = [f"{'-' if weight < 0 else '+'} {abs(weight):.4g}{heard}" for weight, heard in terms]
    lines = [" ".join(signed[i : i + _TERMS_A_LINE]) for i in range(0, len(terms), _TERMS_A_LINE)]
    return [re.sub(r"^\+ |(?<=^-) ", "", lines[0]), *lines[1:]] if lines else ["0"]


def _curve(output: Output, x: str) -> str:
    low, high = output.low, output.high
    if low == high:
        return f"{low:g}"
    share = _SHARES.get(output.curve, "{x}").format(x=x)
    if output.logarithmic:
        return f"{low:g} * ({high / low:g})^{share}"
    return f"{low:g} + " * (low != 0) + f"{high - low:g} * " * (high - low != 1) + share
