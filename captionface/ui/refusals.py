"""Turn every expected error into a status and one plain sentence."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from starlette.exceptions import HTTPException

from captionface.console import printable
from captionface.errors import CaptionFaceError, DataError, GalleryError, ImageError, NoFaceError, WeightsError

STATUSES: dict[type[Exception], int] = {DataError: 404, GalleryError: 409, WeightsError: 503}
ADVICE: dict[type[Exception], str] = {
    NoFaceError: "Try a photo in which the face is larger, sharper, and seen from the front.",
    ImageError: "Choose a JPEG, PNG, WebP or HEIC photo.",
}
# What the page calls a field, and what is wrong with one by the type of Pydantic's error.
FIELDS = {
    "text": "The description",
    "text_a": "The first description",
    "text_b": "The second description",
    "name": "The name",
    "path": "The folder's path",
    "containing": "The name to look for",
}
FAULTS = {
    "missing": "is missing",
    "extra_forbidden": "is not a field of this route",
    "string_too_long": "is too long. Keep it within {max_length:,} characters",
    "too_long": "has too many items. Send at most {max_length:,}",
    "too_short": "has too few items. Send at least {min_length:,}",
    "greater_than_equal": "must be at least {ge:,}",
    "less_than_equal": "must be at most {le:,}",
    "int_parsing": "must be a whole number",
    "float_parsing": "must be a number",
    "json_invalid": "is not valid JSON",
    "model_attributes_type": "must be a JSON object, sent as application/json",
}
OTHER_FAULT = "is not of the kind that openapi.json describes"


@dataclass(frozen=True)
class Refusal:
    """Why a request was not done."""

    error: str


def refusal(message: str, status: int, headers: Mapping[str, str] | None = None) -> Response:
    """Return a `Refusal` as a response."""
    return JSONResponse({"error": printable(message)}, status, headers)


def explain_errors(app: FastAPI) -> None:
    """Make the app answer expected errors with a `Refusal`."""

    @app.exception_handler(CaptionFaceError)
    @app.exception_handler(OSError)
    async def expected(request: Request, error: Exception) -> Response:
        cause = f"{error.filename}: {error.strerror}" if isinstance(error, OSError) and error.filename else error
        return refusal(f"{cause}. {ADVICE.get(type(error), '')}".strip(), STATUSES.get(type(error), 400))

    @app.exception_handler(RequestValidationError)
    async def malformed(request: Request, error: RequestValidationError) -> Response:
        return refusal(_plain(error.errors()[0]), 400)

    @app.exception_handler(HTTPException)
    async def refused(request: Request, error: HTTPException) -> Response:
        return refusal(f"{error.detail.rstrip('.')}.", error.status_code, error.headers)


def _plain(error: Mapping[str, Any]) -> str:
    field = next((part for part in error["loc"][1:] if isinstance(part, str)), "The request's body")
    return f"{FIELDS.get(field, field)} {FAULTS.get(error['type'], OTHER_FAULT).format_map(error.get('ctx', {}))}."
