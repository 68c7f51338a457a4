# Simulates varied.csv, and writes lme4's fits of it and of birds.csv, errors.csv and slopes.csv.
# Run it in this folder: Rscript fits.R
suppressMessages({library(lmerTest); library(jsonlite)})

set.seed(1)
d <- expand.grid(item = 1:15, subject = 1:24)
rows <- nrow(d)
d$group <- c("control", "older", "younger")[d$subject %% 3 + 1]
d$cue <- sample(c("far", "near"), rows, TRUE)
d$delay <- sample(c(10, 20, 40, 80), rows, TRUE)
d$size <- round(rnorm(rows), 2)
d$n <- sample(4:20, rows, TRUE)
by <- function(group, sd) rnorm(max(group), 0, sd)[group]
eta <- with(d, 0.6 + 0.5 * (group == "older") - 0.01 * delay + by(subject, 0.8) + by(item, 0.6) +
  (0.4 + by(subject, 0.8)) * (cue == "near") + (0.3 + by(subject, 0.6)) * size + by(subject, 0.01) * delay)
d$correct <- rbinom(rows, 1, plogis(1.5 * eta))
d$hits <- rbinom(rows, d$n, plogis(eta))
d$pecks <- rpois(rows, d$n * exp(0.5 * eta - 1.5 + rnorm(rows, 0, 0.3)))
d$rt <- round(exp(6 + 0.1 * eta + rnorm(rows, 0, 0.1)))
d$subject <- sprintf("s%02d", d$subject)
d$item <- sprintf("i%02d", d$item)
write.csv(d[sort(sample(rows, 320)), ], "varied.csv", row.names = FALSE, quote = FALSE)

fit <- function(formula, data, family) {
  formula <- as.formula(formula)
  if (is.null(lme4::findbars(formula))) return(glm(formula, family, data, epsilon = 1e-12))
  search <- list(rhoend = 1e-9, maxfun = 1e5)
  if (family == "gaussian") return(lmer(formula, data, control = lmerControl("bobyqa", optCtrl = search)))
  # The default tolPwrss stops short of the random effects' mode, which shrinks standard errors by 1 or 2%.
  glmer(formula, data, family, control = glmerControl("bobyqa", tolPwrss = 1e-13, optCtrl = search))
}

describe <- function(data, formula, family = "binomial", against = NULL, reference = NULL) {
  data$obs <- seq_len(nrow(data))
  for (name in names(reference)) data[[name]] <- relevel(factor(data[[name]]), reference[[name]])
  model <- fit(formula, data, family)
  mixed <- !inherits(model, "glm")
  fixed <- apply(coef(summary(model)), 1, simplify = FALSE, function(row) {
    c(list(estimate = row[[1]], se = row[[2]], p = row[[length(row)]]), as.list(row[names(row) == "df"]))
  })
  random <- if (mixed) as.data.frame(VarCorr(model)) else data.frame()
  found <- list(
    formula = formula, family = family, method = if (family == "gaussian") "REML" else "ML",
    log_likelihood = as.numeric(logLik(model)), singular = mixed && isSingular(model), fixed = fixed,
    random = lapply(seq_len(nrow(random)), function(i) with(random[i, ], c(
      list(group = sub("[.][0-9]$", "", grp), term = if (is.na(var1)) "" else var1),
      if (is.na(var2)) list(sd = sdcor) else list(term2 = var2, correlation = sdcor)
    )))
  )
  found$reference <- reference
  if (family == "poisson" && !grepl("obs", formula)) {
    found$dispersion <- sum(residuals(model, "pearson")^2) / df.residual(model)
  }
  if (!is.null(against)) {
    rival <- fit(against, data, family)
    test <- anova(model, rival)
    found$against <- against
    found$comparison <- list(
      chi2 = test$Chisq[2], df = test$Df[2], p = test$`Pr(>Chisq)`[2],
      aic = test["model", "AIC"], aic_against = test["rival", "AIC"]
    )
  }
  found
}

save <- function(name, ...) {
  data <- read.csv(paste0(name, ".csv"))
  found <- list(
    data = paste0(name, ".csv"), simulated = TRUE, R = as.character(getRversion()),
    lme4 = packageDescription("lme4")$Version, lmerTest = packageDescription("lmerTest")$Version,
    fits = lapply(list(...), function(arguments) do.call(describe, c(list(data), arguments)))
  )
  write_json(found, paste0(name, ".json"), auto_unbox = TRUE, digits = I(8), pretty = TRUE)
}

save("birds", by_bird = list("correct ~ lighting + (1|bird)", against = "correct ~ 1 + (1|bird)"))
save("errors", poisson = list("errors ~ phase + (1|subject)", "poisson", against = "errors ~ phase"))
save("slopes",
  slope_not_fixed = list("correct ~ side + (block|subject)"),
  uncorrelated = list("correct ~ side + block + (block||subject)",
    against = "correct ~ side + block + (block|subject)"),
  slope_alone = list("correct ~ side + (0 + block|subject)"),
  no_brackets = list("I(1 - correct) ~ 1|subject")
)
save("varied",
  crossed = list("correct ~ group + size + (size||subject) + (1|item)", reference = list(group = "older"),
    against = "correct ~ size + (size||subject) + (1|item)"),
  factor_slopes = list("cbind(hits, n - hits) ~ cue * group + (0 + cue|subject) + (1|item)",
    against = "cbind(hits, n - hits) ~ cue * group + (1|subject) + (1|item)"),
  uncentred = list("cbind(hits, n - hits) ~ scale(delay, scale = FALSE) + (size + delay|subject)"),
  rates = list("pecks ~ cue + size + offset(log(n)) + (cue|subject) + (1|item)", "poisson"),
  each_row = list("pecks ~ I(delay/100) + offset(log(n)) + (size||subject) + (1|obs)", "poisson"),
  poisson_glm = list("pecks ~ factor(delay) + I(size > 0) + offset(log(n))", "poisson"),
  binomial_glm = list("I(cue == \"near\") ~ scale(n, center = FALSE) + I(-size^2 + 2 * (n - mean(n))/5)"),
  linear = list("log(rt - 100) ~ cue + scale(delay, 10, 70) + (1|subject) + (1|item)", "gaussian",
    reference = list(cue = "near"), against = "log(rt - 100) ~ cue + factor(delay) + (1|subject) + (1|item)"),
  linear_offset = list("I(rt/100) ~ cue + offset(size/5) + (1|subject)", "gaussian")
)
