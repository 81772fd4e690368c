# Needs pls 2.8-1: Debian's r-cran-pls.
source("data/derive/write.R")
data(gasoline, package = "pls")

write_table("gasoline", rownames(gasoline), gasoline["octane"], unclass(gasoline$NIR))
