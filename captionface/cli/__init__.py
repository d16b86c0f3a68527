"""The `captionface` command."""
