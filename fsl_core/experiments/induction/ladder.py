"""From the paper's recipe for ARSC to the book's, a few changes at a time."""

from dataclasses import replace

from fsl_core.experiments.induction.arsc import SETTINGS, Arsc, as_written
from fsl_core.experiments.tables import Row
from fsl_core.recipes.arsc import ArscRecipe, arsc_recipe

TABLE, RATES_TABLE = "arsc-ladder", "arsc-ladder-rates"
TRAINED_WORDS, PAPER = "Paper's recipe, trained word vectors", "Paper's recipe, frozen word vectors"
ADAM = "+ similarity start, Adam, fewer episodes"
CUT, BOOK = "+ dropout, reviews cut", "The book's recipe"
PAPERS_RATES = (0.002, 0.005, 0.01)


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
    return [
        Row(TABLE, name, SETTINGS[supports], as_written(arsc, recipe), arsc.test(supports), metric)
        for supports in ("fixed", "redrawn")
        for metric in ("accuracy", "balanced accuracy")
        for name, recipe in rungs().items()
    ]


def finished_rows(arsc: Arsc) -> list[Row]:
    """The rungs that have been run: one seed of each, and the book's three."""
    seeds = {PAPER: 1, ADAM: 1, CUT: 1, BOOK: 3}
    return [replace(row, recipes=row.recipes[: seeds[row.model]]) for row in ladder_rows(arsc) if row.model in seeds]


def rate_rows(arsc: Arsc) -> list[Row]:
    """The paper names no learning rate: one seed of its recipe at each of three."""
    paper, rows = rungs()[PAPER], []
    for rate in PAPERS_RATES:
        recipes = as_written(arsc, paper.changed(schedule=paper.schedule.changed(learning_rate=rate)))[:1]
        rows += [Row(RATES_TABLE, f"rate {rate}", name, recipes, test) for name, test in arsc.every_split().items()]
    return rows
