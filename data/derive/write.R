# Write data/NAME.csv.gz: the id, the target, then the features. Run from the repository's root.
write_table <- function(name, id, target, features) {
  table <- data.frame(id = id, target, features, check.names = FALSE)
  connection <- gzfile(file.path("data", paste0(name, ".csv.gz")), "wb", compression = 9)
  on.exit(close(connection))
  write.csv(table, connection, quote = FALSE, row.names = FALSE)
}
