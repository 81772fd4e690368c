"""The estimators: each is a vector of weights on one sample spectrum."""
