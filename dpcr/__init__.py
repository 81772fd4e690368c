"""De-floored principal component regression."""
