"""From the paper's recipe to the book's, in runs that see equally many images."""

from fsl_core.experiments.tables import Row
from fsl_core.experiments.vae.glyph_protocol import glyph_row
from fsl_core.experiments.vae.integration import HELD_OUT, METRICS, PAPERS_CLASSES, Integration, RuleName
from fsl_core.experiments.vae.omniglot import Omniglot, OmniglotEpisodes
from fsl_core.recipes.vae import VaeRecipe

PAPERS, BOOKS = "The paper's recipe", "The book's recipe"
OPTIMISER, DISTORTED = "+ our optimiser and class rate", "+ distortion and mirroring"
NO_ALPHA, NO_DECODER = "The book's, with α = 0", "The book's, with no decoder"
CLIMB = PAPERS, OPTIMISER, DISTORTED, BOOKS
RULES: dict[str, RuleName] = {"": "Eq. 14", ", wide start": "Eq. 14, wide start", ", class means": "prototypes"}


def rungs(omniglot: Omniglot) -> dict[str, VaeRecipe]:
    """From the paper's recipe to the book's, each keeps the changes before it. The last two change the book's."""
    book = omniglot.book_vae
    distorted = book.changed(redrawn=False, binary=True)
    return {
        PAPERS: book.for_paper(images=book.schedule.steps * book.batch),
        OPTIMISER: distorted.changed(distortion=0, mirrored=False),
        DISTORTED: distorted,
        BOOKS: book,
        NO_ALPHA: book.changed(alpha=0),
        NO_DECODER: book.changed(decoder_layers=0),
    }


def ladder_rows(omniglot: Omniglot) -> list[Row]:
    rows = []
    for name, recipe in rungs(omniglot).items():
        for ways, shots in Omniglot().settings:
            test = OmniglotEpisodes(**omniglot.episodes(ways, shots), exact=False, narrow=True)
            rows.append(glyph_row("omniglot-ladder", name, test.setting, (recipe,), test))
        for shots in (1, 5):
            fields = omniglot.episodes(20, shots, HELD_OUT)
            for how, rule in RULES.items():
                joined = Integration(**fields, base_classes=PAPERS_CLASSES, rule=rule)
                rows += [
                    glyph_row("omniglot-ladder", name, joined.setting + how, (recipe,), joined, x) for x in METRICS
                ]
    return rows
