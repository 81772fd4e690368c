"""What the paper can say in closed form: population scales, exact risk and limits."""

from dpcr.theory.population import Population
from dpcr.theory.risk import Realisation
from dpcr.theory.spiked import SpikedLimit

__all__ = ["Population", "Realisation", "SpikedLimit"]
