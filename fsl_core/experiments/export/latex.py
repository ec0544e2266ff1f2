"""Tables that compile with no package. Every name is set as text, whatever it holds."""

import math
import re
import unicodedata

import pandas as pd

from fsl_core.experiments.export.grids import blocks, estimates, pivoted

_SYMBOLS = (  # each sign, then its command in mathematics
    "αalpha βbeta γgamma δdelta εvarepsilon ϵepsilon ζzeta ηeta θtheta ιiota κkappa λlambda μmu νnu ξxi πpi ρrho "
    "σsigma ςvarsigma τtau υupsilon φvarphi ϕphi χchi ψpsi ωomega ΓGamma ΔDelta ΘTheta ΛLambda ΞXi ΠPi ΣSigma ΦPhi "
    "ΨPsi ΩOmega ±pm ×times ·cdot ≤leq ≥geq ≠neq ≈approx ≡equiv ∞infty →to ←gets √surd ∑sum ∈in ℓell «ll »gg ~sim "
    "\\backslash"
)
_ESCAPES = str.maketrans(
    {
        **{sign: f"\\{sign}" for sign in "&%$#_{}"},
        **{sign: f"${sign}$" for sign in "<>|"},
        **{sign: f"{{{sign}}}" for sign in "[*`"},  # or the end of the line above reads them as its options
        **{pair[0]: f"$\\{pair[1:]}$" for pair in _SYMBOLS.split()},
        **{sign: f"$^{digit}$" for digit, sign in enumerate("⁰¹²³⁴⁵⁶⁷⁸⁹")},
        **{sign: f"$_{digit}$" for digit, sign in enumerate("₀₁₂₃₄₅₆₇₈₉")},
        **{"^": r"\^{}", '"': r"\texttt{\char34}", "−": "$-$", "⁻": "$^-$", "\N{NBSP}": "~"},
    }
)


def escaped(text: str) -> str:
    """Other scripts and rarer signs stay as they are, for XeLaTeX or LuaLaTeX."""
    one_line = re.sub(r"[\x00-\x1f\x7f]+", " ", unicodedata.normalize("NFC", text))
    return re.sub("-(?=-)", "-{}", one_line.translate(_ESCAPES))


def latex_tables(frame: pd.DataFrame, spec: str = "", sign: str = "") -> str:
    """A `tabular` for each block."""
    return "\n\\medskip\n".join(_tabular(title, block, spec, sign) for title, block in blocks(frame))


def _decimals(column: pd.DataFrame) -> int:
    """Enough to show the first digit of a typical interval."""
    size = column.ci95.median()
    return min(3, max(1, -math.floor(math.log10(size)))) if size > 0 else 1 + 2 * (column.value.abs().max() < 1)


def _tabular(title: str, block: pd.DataFrame, spec: str, sign: str) -> str:
    columns = (part for _, part in block.groupby("column", sort=False))
    cells = pd.concat(pd.Series(estimates(x, spec or f"{sign}.{_decimals(x)}f"), x.index) for x in columns)
    ours, papers = (pivoted(block.assign(cell=cells), "column", values) for values in ("cell", "published"))
    lines = [r"\hline", _line([_stacked(title, "l"), *(_stacked(name, "r") for name in ours.columns)]), r"\hline"]
    for model in ours.index:
        lines.append(_line([escaped(text) for text in (model, *ours.loc[model].fillna(""))]))
        if papers.loc[model].notna().any():
            figures = ["" if math.isnan(x) else rf"\footnotesize paper: {x}" for x in papers.loc[model]]
            lines.append(_line(["", *figures]))
    return "\n".join([rf"\begin{{tabular}}{{l{'r' * ours.shape[1]}}}", *lines, r"\hline", r"\end{tabular}", ""])


def _stacked(heading: str, side: str) -> str:
    """A heading breaks after its commas, to keep its column narrow."""
    parts = [escaped(part) for part in re.split("(?<=,) ", heading)]
    stack = r" \\ ".join(parts)
    return rf"\begin{{tabular}}[b]{{@{{}}{side}@{{}}}}{stack}\end{{tabular}}" if len(parts) > 1 else stack


def _line(cells: list[str]) -> str:
    return " & ".join(cells) + r" \\"
