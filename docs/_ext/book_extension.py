"""Make Sphinx show a chapter as JupyterLab and ``dpcr run`` do."""

import os

from docutils import nodes
from jupyter_client import KernelManager
from sphinx.application import Sphinx


def describe_figures(app: Sphinx, document: nodes.document) -> None:
    """MyST-NB ignores the alt text of an output, so use the figure's plain-text stand-in."""
    for bundle in document.findall(nodes.container):
        if bundle.get("nb_element") == "mime_bundle":
            forms = {form["mime_type"]: form for form in bundle.children}
            if "image/png" in forms and "text/plain" in forms:
                forms["image/png"][0]["alt"] = forms["text/plain"].astext()


def keep_maths_as_written(app: Sphinx, document: nodes.document) -> None:
    r"""Sphinx would wrap an equation of several lines in ``split``, where ``\tag`` is an error."""
    for equation in document.findall(nodes.math_block):
        if not equation.get("nowrap"):
            equation["nowrap"] = True
            equation[:] = [nodes.Text(rf"\[{equation.astext()}\]")]


def setup(app: Sphinx) -> dict[str, bool]:
    os.environ["TQDM_DISABLE"] = "1"  # the kernels inherit it
    KernelManager.transport_encryption = "auto"  # or each kernel warns as it starts
    app.connect("doctree-read", describe_figures)
    app.connect("doctree-read", keep_maths_as_written)
    return {"parallel_read_safe": True}
