"""What a page's download button gives: plain Markdown, or a chapter that installs its own package."""

from pathlib import Path

import nbformat
from fsl_pages import fill, templated
from sphinx.application import Sphinx

from fsl_core.book.repository import requirement


def write_downloads(app: Sphinx, address: str | None) -> None:
    sources = Path(app.outdir) / "_sources"
    for name in templated():
        (sources / "book" / name).write_text(fill(name, plain=True, address=address), "utf-8")

    advice = "Run this once, on Python 3.14 or later." + (
        "" if address else " The dot stands for the folder of your clone."
    )
    for path in sources.glob("notebooks/*.ipynb"):
        chapter = nbformat.read(Path(app.srcdir) / "notebooks" / path.name, 4)
        install = nbformat.v4.new_code_cell(f'# {advice}\n%pip install --quiet "{requirement(address)}"', id="install")
        chapter.cells.insert(1, install)  # under the title
        nbformat.write(chapter, path)
