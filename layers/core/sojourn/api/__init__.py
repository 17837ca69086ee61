"""The REST API as a whole: its OpenAPI document."""
