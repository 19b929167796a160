# Fit the concentrations in each file, and print its clearance and volume at 70 kg. One script serves every file.
# usage: Rscript fit_warfarin.R FILE...
suppressMessages(library(nlmixr2est))
rxode2::setRxThreads(1)
warfarin <- function() {
  ini({
    tka <- log(1); tcl <- log(0.2); tv <- log(12)
    eta.ka ~ 0.3; eta.cl ~ 0.1; eta.v ~ 0.1
    add.sd <- 0.5; prop.sd <- 0.1
  })
  model({
    ka <- exp(tka + eta.ka)
    cl <- exp(tcl + eta.cl) * (wt / 70)^0.75
    v <- exp(tv + eta.v) * wt / 70
    linCmt() ~ add(add.sd) + prop(prop.sd)
  })
}
for (file in commandArgs(TRUE)) {
  rows <- subset(read.csv(file, na.strings = "."), dvid == "cp", select = -dvid)
  control <- foceiControl(print = 0, covMethod = "", calcTables = FALSE)
  fit <- suppressMessages(nlmixr2(warfarin, rows, "focei", control))
  cat("\nresult", exp(fit$theta[c("tcl", "tv")]), "\n")
}
