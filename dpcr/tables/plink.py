"""PLINK genotypes: reading them, and matching two files' variants by allele."""

from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from dpcr.errors import InputError
from dpcr.tables.cells import from_frame
from dpcr.tables.lazy import LazyTable
from dpcr.tables.names import count
from dpcr.tables.schema import Layout
from dpcr.tables.source import Source, with_matrix

NO_CALL = -127
_COMPLEMENT = str.maketrans("ACGT", "TGCA")


def read_bed(path: Path, layout: Layout) -> Source:
    """Open a .bed file. Its .fam file gives the annotations, and its .bim file the variants."""
    from bed_reader import open_bed

    def beside(suffix: str, types: dict[str, Any]) -> pd.DataFrame:
        if not (file := path.with_suffix(suffix)).exists():
            raise InputError(f"{path} needs {file} beside it.")
        return pd.read_csv(file, sep=r"\s+", names=list(types), dtype=types, na_filter=False)

    fam = beside(".fam", dict.fromkeys(["FID", "IID", "father", "mother", "sex", "phenotype"], str))
    fam = fam.replace({"sex": {"^0$": ""}, "phenotype": {r"^-9(\.0*)?$": ""}}, regex=True)
    if fam.phenotype.isin(["", "0", "1", "2"]).all():  # cases and controls, where 0 is unknown
        fam["phenotype"] = fam.phenotype.replace("0", "" if "2" in fam.phenotype.array else "0")
    types = {"chromosome": "category", "name": object, "cm": "f4", "position": int}
    bim = beside(".bim", types | {"counted": "category", "other": "category"})
    bare = bim[bim.name == "."]
    bim.loc[bare.index, "name"] = bare.chromosome.astype(str) + ":" + bare.position.astype(str)
    if path.stat().st_size != 3 + (len(fam) + 3) // 4 * len(bim):
        sizes = f"{count(len(fam), 'sample')} and {count(len(bim), 'variant')}"
        raise InputError(f"{path} is not the size that its .fam and .bim files give it: {sizes}.")
    bed = open_bed(path, iid_count=len(fam), sid_count=len(bim))
    matrix = LazyTable.of(lambda *index: bed.read(index, "int8"), bed.shape, np.int8, NO_CALL)
    pair = cache(lambda counted, other: f"{counted}/{other}".upper())  # one string for each kind
    alleles = np.array([*map(pair, bim.counted.tolist(), bim.other.tolist())], dtype=object)
    known = ["FID", "sex", "phenotype"] if fam.sex.any() else ["FID", "phenotype"]
    samples = from_frame(str(path), fam.set_index("IID")[known], layout)
    return with_matrix(samples, matrix, bim.name.tolist(), alleles=alleles)


def align(
    source: Source, found: np.ndarray, alleles: list[str]
) -> tuple[LazyTable, Any, list[str]]:
    """Return the `found` columns as counts of the training `alleles`, those absent, and a note.

    An A/T or C/G variant reads alike on both strands. Its letters are trusted only if no other
    variant shows that the files differ in strand.
    """
    variants = source.columns.alleles.dropna()
    columns = np.maximum(found - variants.index[0], 0)
    compared = np.array([*map(cache(_compare), alleles, variants.iloc[columns])], dtype=np.int8)
    sign, turned, symmetric = (compared * (found >= 0)[:, None]).T
    sign[(symmetric > 0) & turned.any()] = 0

    def read(rows: np.ndarray, at: np.ndarray) -> np.ndarray:
        block = source.matrix[rows, columns[at]]
        swapped = block[:, sign[at] < 0]
        block[:, sign[at] < 0] = np.where(swapped == NO_CALL, swapped, 2 - swapped)
        block[:, sign[at] == 0] = NO_CALL
        return block

    doubtful = int(symmetric.sum() * turned.any())
    note = (
        f"Of the variants found by name, {(sign < 0).sum():,} had their alleles swapped and "
        f"{turned.sum():,} were on the other strand; these were put right. Left out "
        f"{((sign == 0) & (found >= 0)).sum() - doubtful:,} with other alleles, and {doubtful:,} "
        "A/T or C/G variants whose strand cannot be told."
    )
    return LazyTable.of(read, (len(source.frame), len(found)), np.int8, NO_CALL), sign == 0, [note]


def _compare(old: str, new: str) -> tuple[int, bool, bool]:
    """Return the sign (0 if they differ), whether the strand turned, and whether it could hide."""
    wanted, pair = old.split("/"), new.split("/")
    for turned in False, True:
        for sign in 1, -1:
            # PLINK writes 0 for an allele that it never saw.
            sides = zip(wanted, pair[::sign], strict=True)
            if all(a == b or {a, b} & {"0", "."} for a, b in sides):
                return sign, turned, old[::-1] == old.translate(_COMPLEMENT)
        pair = [allele.translate(_COMPLEMENT) if len(allele) == 1 else allele for allele in pair]
    return 0, False, False
