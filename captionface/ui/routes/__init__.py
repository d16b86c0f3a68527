"""The routes of the HTTP API, which the page uses too. Their docstrings are the OpenAPI file's descriptions."""
