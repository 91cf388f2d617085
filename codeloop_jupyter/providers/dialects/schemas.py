"""JSON schemas in the subset that hosted APIs can enforce."""

from typing import Any

from ..transports import Json

_KEPT = ("type", "description", "enum", "const", "$ref")


def strict(schema: Json) -> Json:
    """Objects are closed, with every property required. Bounds are dropped, so the caller still validates."""
    result: dict[str, Any] = {name: schema[name] for name in _KEPT if name in schema}
    if "$ref" in schema and "$defs" not in schema:
        return {"$ref": schema["$ref"]}
    for name in ("properties", "$defs"):
        if name in schema:
            result[name] = {key: strict(value) for key, value in schema[name].items()}
    if choices := schema.get("anyOf") or schema.get("oneOf"):
        result["anyOf"] = list(map(strict, choices))
    if isinstance(schema.get("items"), dict):
        result["items"] = strict(schema["items"])
    if "properties" in schema:
        result |= {"required": list(schema["properties"]), "additionalProperties": False}
    return result
