"""The public inputs: model, design, priors and covariates."""
