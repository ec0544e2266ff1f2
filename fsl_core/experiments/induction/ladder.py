"""From the paper's recipe for ARSC to the book's, a few changes at a time."""

from fsl_core.experiments.induction.arsc import SETTINGS, Arsc, as_written
from fsl_core.experiments.tables import Row
from fsl_core.recipes.arsc import ArscRecipe, arsc_recipe

TABLE = "arsc-ladder"
TRAINED_WORDS, PAPER = "Paper's recipe, trained word vectors", "Paper's recipe, frozen word vectors"
ADAM = "+ similarity start, Adam, fewer episodes"
CUT, BOOK = "+ dropout, reviews cut", "The book's recipe"


def rungs() -> dict[str, ArscRecipe]:
    """After the first two, each keeps the changes before it. The last adds episodes in natural proportions."""
    book = arsc_recipe()
    paper = book.for_paper()
    adam = paper.changed(start=book.start, optimiser=book.optimiser, schedule=book.schedule)
    cut = adam.changed(dropout=book.dropout, most_tokens=book.most_tokens)
    return {
        TRAINED_WORDS: paper.changed(train_words=True),
        PAPER: paper,
        ADAM: adam,
        CUT: cut,
        BOOK: cut.changed(balanced=book.balanced),
    }


def ladder_rows(arsc: Arsc) -> list[Row]:
    """The two ends have three seeds, and the other rungs one."""
    seeds = {name: as_written(arsc, run)[: None if name in (PAPER, BOOK) else 1] for name, run in rungs().items()}
    return [
        Row(TABLE, name, SETTINGS[supports], recipes, arsc.test(supports), metric)
        for supports in ("fixed", "redrawn")
        for metric in ("accuracy", "balanced accuracy")
        for name, recipes in seeds.items()
    ]
