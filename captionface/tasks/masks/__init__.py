"""Face masks: whether one is worn, its type and its box."""
