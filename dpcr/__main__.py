"""``python -m dpcr`` is the ``dpcr`` command."""

import sys

from dpcr.cli import main

sys.exit(main())
