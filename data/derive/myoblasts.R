# Needs HSMMSingleCell 1.18.0: Debian's r-bioc-hsmmsinglecell.
source("data/derive/write.R")
data(HSMM_expr_matrix, HSMM_sample_sheet, package = "HSMMSingleCell")

fpkm <- t(HSMM_expr_matrix)
stopifnot(identical(rownames(fpkm), rownames(HSMM_sample_sheet)))
seen <- colSums(fpkm > 0) >= 5
hours <- as.integer(as.character(HSMM_sample_sheet$Hours))

# Three decimals keep the file small.
write_table("myoblasts", rownames(fpkm), list(hours = hours), round(log1p(fpkm[, seen]), 3))
