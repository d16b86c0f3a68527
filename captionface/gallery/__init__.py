"""A searchable collection of faces and people: an SQLite record, and a FAISS index that is derived from it."""

from captionface.gallery.adding import Change
from captionface.gallery.browsing import Entry, Page
from captionface.gallery.exporting import Exported
from captionface.gallery.gallery import Gallery, Info
from captionface.gallery.grouping import Grouped
from captionface.gallery.identifying import Identification
from captionface.gallery.paging import Found
from captionface.gallery.people import Person
from captionface.gallery.rebuilding import Rebuilt
from captionface.gallery.removing import RemovalPlan, Removed
from captionface.gallery.searching import Hit, Query, Result
from captionface.gallery.undoing import Edit

__all__ = [
    "Change",
    "Edit",
    "Entry",
    "Exported",
    "Found",
    "Gallery",
    "Grouped",
    "Hit",
    "Identification",
    "Info",
    "Page",
    "Person",
    "Query",
    "Rebuilt",
    "RemovalPlan",
    "Removed",
    "Result",
]
