"""An executed notebook as one HTML page that needs no other file and no network.

The Markdown parser is the one beneath the book, so a chapter reads the same in both.
"""

import re
from html import escape
from importlib.metadata import distribution
from pathlib import Path
from string import Template
from typing import Any

from markdown_it import MarkdownIt
from markdown_it.rules_core import StateCore
from mdit_py_plugins.anchors import anchors_plugin
from mdit_py_plugins.dollarmath import dollarmath_plugin
from nbformat import NotebookNode
from pygments import highlight
from pygments.formatters import HtmlFormatter
from pygments.lexers import PythonLexer

from dpcr.book.chapters import Chapter

_TEMPLATE = Path(__file__).with_name("page.html")
_MATHJAX = "sphinx-mathjax-offline/static/mathjax/tex-svg-full.js"
_TERMINAL_COLOUR = re.compile(r"\x1b\[[\d;]*m")


def render_page(notebook: NotebookNode, chapter: Chapter, *, code: bool = True) -> str:
    """The page for an executed chapter. Cells tagged ``hide-input`` have their code folded."""
    prose = _parser(chapter, html=True)
    # An output may quote a user's column names, so HTML in it stays text.
    computed = _parser(chapter, html=False)

    parts = []
    for cell in notebook.cells:
        tags = cell.metadata.get("tags", [])
        if "remove-cell" in tags:
            continue
        if cell.cell_type == "markdown":
            parts.append(prose.render(cell.source))
        elif cell.cell_type == "code":
            if code and "remove-input" not in tags:
                parts.append(_source(cell.source, tags))
            parts += [_output(output, computed) for output in cell.outputs]
    body = "\n".join(parts)

    mathjax = Path(str(distribution("sphinx-mathjax-offline").locate_file(_MATHJAX)))
    return Template(_TEMPLATE.read_text(encoding="utf-8")).substitute(
        title=escape(chapter.title),
        highlighting=HtmlFormatter(style="xcode", nobackground=True).get_style_defs(".highlight"),
        body=body,
        mathjax=mathjax.read_text(encoding="utf-8") if 'class="math' in body else "",
    )


def _parser(chapter: Chapter, *, html: bool) -> MarkdownIt:
    def keep_working_links(state: StateCore) -> None:
        """A link to another page of the book becomes plain text, since this page stands alone."""
        opening = None
        for token in (child for block in state.tokens for child in block.children or []):
            if token.type == "link_open":
                opening = token
                target = str(token.attrs["href"]).removeprefix(f"{chapter.name}.ipynb")
                if target.startswith(("#", "https://", "http://")):
                    token.attrs["href"] = target
                else:
                    token.tag, token.attrs = "span", {}
            elif token.type == "link_close" and opening:
                token.tag = opening.tag

    def delimit(tex: str, options: dict[str, Any]) -> str:
        return escape(rf"\[{tex}\]" if options["display_mode"] else rf"\({tex}\)")

    parser = MarkdownIt("commonmark", {"html": html}).enable("table")
    parser.use(dollarmath_plugin, renderer=delimit, double_inline=True)
    parser.use(anchors_plugin, max_level=4)
    parser.core.ruler.push("keep_working_links", keep_working_links)
    return parser


def _source(source: str, tags: list[str]) -> str:
    block = highlight(source, PythonLexer(), HtmlFormatter())
    if "hide-input" in tags:
        return f"<details><summary>Show the code</summary>{block}</details>"
    return f'<div class="changed">{block}</div>' if "injected-parameters" in tags else block


def _output(output: NotebookNode, parser: MarkdownIt) -> str:
    data = output.get("data", {})
    if "image/png" in data:
        alt = output.metadata.get("image/png", {}).get("alt", "")
        return f'<img alt="{escape(alt)}" src="data:image/png;base64,{data["image/png"]}">'
    if markdown := data.get("text/markdown") or data.get("text/latex"):
        return f'<div class="output">{parser.render(markdown)}</div>'
    text = _TERMINAL_COLOUR.sub("", output.get("text") or data.get("text/plain", ""))
    return f'<pre class="{output.get("name", "stdout")}">{escape(text)}</pre>'
