"""The solvers behind `solve`. They only propose strategies, and a certificate proves the bounds."""
