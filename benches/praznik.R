# Time praznik in memory: Rscript praznik.R TABLE.csv FEATURES RUNS
# Prints a line for each method: its name, its best time in seconds, and the features it chose for `y`.

arguments <- commandArgs(trailingOnly = TRUE)
table <- read.csv(arguments[1], colClasses = "factor")
features <- table[names(table) != "y"]

methods <- list(cmim = praznik::CMIM, mrmr = praznik::MRMR)
for (name in names(methods)) {
  seconds <- Inf
  for (turn in seq_len(as.integer(arguments[3]))) {
    time <- system.time(chosen <- methods[[name]](features, table$y, as.integer(arguments[2])))
    seconds <- min(seconds, time[["elapsed"]])
  }
  cat(name, seconds, names(chosen$selection), "\n")
}
