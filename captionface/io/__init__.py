"""Files in and out: images, text, tables, labels, and writes that never leave half a file."""
