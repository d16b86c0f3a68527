"""Where on a face the models look."""
