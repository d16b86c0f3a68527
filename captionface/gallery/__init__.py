"""A searchable collection of faces: an SQLite record, and a FAISS index that is derived from it."""

from captionface.gallery.adding import Change
from captionface.gallery.browsing import Entry
from captionface.gallery.gallery import Gallery, Info
from captionface.gallery.rebuilding import Rebuilt
from captionface.gallery.removing import Removed
from captionface.gallery.searching import Hit, Query, Result

__all__ = ["Change", "Entry", "Gallery", "Hit", "Info", "Query", "Rebuilt", "Removed", "Result"]
