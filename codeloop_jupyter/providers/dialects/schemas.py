"""JSON schemas in the subsets that servers can enforce."""

from typing import Any

from ..transports import Json

_KEPT = ("type", "description", "enum", "const", "$ref")
_BOUNDS = ("minLength", "maxLength", "minItems", "maxItems")
_MOST_REPETITIONS = 20


def strict(schema: Json) -> Json:
    """Objects are closed, with every property required. Bounds are dropped, so the caller still validates."""
    result: dict[str, Any] = {name: schema[name] for name in _KEPT if name in schema}
    if "$ref" in schema and "$defs" not in schema:
        return {"$ref": schema["$ref"]}
    for name in ("properties", "$defs"):
        if name in schema:
            result[name] = {key: strict(value) for key, value in schema[name].items()}
    choices = schema.get("anyOf") or schema.get("oneOf")
    if choices:
        result["anyOf"] = list(map(strict, choices))
    if isinstance(schema.get("items"), dict):
        result["items"] = strict(schema["items"])
    if "properties" in schema:
        result |= {"required": list(schema["properties"]), "additionalProperties": False}
    return result


def for_grammar(schema: Any) -> Any:
    """llama.cpp unrolls a bound into repetitions, and knows few regular expressions. Ollama crashes over either."""
    if isinstance(schema, list):
        return list(map(for_grammar, schema))
    if not isinstance(schema, dict):
        return schema
    return {name: for_grammar(value) for name, value in schema.items() if not _is_beyond_grammars(name, value)}


def _is_beyond_grammars(name: str, value: object) -> bool:
    # A property may have a keyword's name, but its value is a schema.
    if name == "pattern":
        return isinstance(value, str)
    return name in _BOUNDS and isinstance(value, int) and value > _MOST_REPETITIONS
