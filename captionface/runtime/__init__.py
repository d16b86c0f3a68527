"""Where weights come from, and how networks are run."""
