"""Studies that train models of their own: controls, ablations and baselines."""
