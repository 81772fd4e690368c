# Needs BGLR 1.1.4: conda-forge's r-bglr.
source("data/derive/write.R")
data(wheat, package = "BGLR")

# The package has yields in four environments. This is the first.
write_table("wheat", rownames(wheat.Y), list(yield = wheat.Y[, 1]), wheat.X)
