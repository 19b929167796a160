# rxode2 on the standard workload with a turnover effect, both sampled ten times on days 1 and 7.
# Prints subjects and best-of-three seconds. It needs what rxode2_generate.R needs.
# usage: Rscript rxode2_turnover.R 12 5000
suppressMessages(library(rxode2))
setRxThreads(2)
model <- rxode2({
  cl <- 6 * exp(e1); v <- 35 * exp(e2); ka <- 1.5
  d/dt(depot) <- -ka * depot
  d/dt(central) <- ka * depot - cl / v * central
  cp <- central / v
  response(0) <- 100
  d/dt(response) <- 0.05 * (100 * (1 - 0.9 * cp / (2 + cp)) - response)
  dv <- cp * exp(err1); effect <- response * exp(err2)
})
rich <- c(0, 0.25, 0.5, 1, 2, 4, 7, 9, 12, 24)
events <- et(amt = 320, ii = 24, addl = 6) |> et(time = c(rich, 144 + rich))
for (n in as.integer(commandArgs(TRUE))) {
  seconds <- replicate(3, system.time(rxSolve(
    model, events, omega = lotri::lotri(e1 ~ 0.086, e2 ~ 0.039), sigma = lotri::lotri(err1 ~ 0.022, err2 ~ 0.022),
    nSub = n, addDosing = TRUE, returnType = "data.frame"))[["elapsed"]])
  cat("\nresult", n, min(seconds), "\n")
}
