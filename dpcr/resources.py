"""Where the chapters and the bundled data are: inside an installed package, beside a checkout's."""

from pathlib import Path

_PACKAGE = Path(__file__).resolve().parent
_ROOT = _PACKAGE if (_PACKAGE / "notebooks").is_dir() else _PACKAGE.parent

NOTEBOOKS = _ROOT / "notebooks"
DATA = _ROOT / "data"
