"""What a JSON schema expects at one place."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

Schema = Mapping[str, Any]

_ANY: Schema = {
    "anyOf": [{"type": kind} for kind in ("object", "array", "string")],
    "additionalProperties": True,
}


@dataclass(frozen=True)
class Shape:
    schema: Schema
    definitions: Schema

    @property
    def types(self) -> set[str]:
        """The JSON types that are allowed here. An empty set allows anything."""
        return {option["type"] for option in self._options(self.schema) if "type" in option}

    @property
    def choices(self) -> list[str]:
        """The values that the schema lists."""
        options = self._options(self.schema)
        return [str(value) for o in options for value in o.get("enum", o.get("examples", ()))]

    @property
    def fields(self) -> list[str]:
        """The keys that an object may have. The list is empty if the user chooses the keys."""
        return list(self._first("properties"))

    @property
    def is_open(self) -> bool:
        """An object that takes keys beyond its `fields`, with any JSON as their values."""
        return any(o.get("additionalProperties") is True for o in self._options(self.schema))

    def of_key(self, key: str) -> "Shape":
        schema = self._first("properties").get(key) or self._first("additionalProperties")
        if not schema and self.is_open:
            schema = _ANY
        return Shape(schema, self.definitions)

    @property
    def is_any(self) -> bool:
        return self.schema is _ANY

    def of_item(self) -> "Shape":
        return Shape(_ANY if self.is_any else self._first("items"), self.definitions)

    def _first(self, keyword: str) -> Schema:
        found = (option.get(keyword) for option in self._options(self.schema))
        return next((schema for schema in found if isinstance(schema, dict)), {})

    def _options(self, schema: Schema) -> Iterator[Schema]:
        if "$ref" in schema:
            yield from self._options(self.definitions[schema["$ref"].rpartition("/")[2]])
        for option in schema.get("anyOf", ()):
            yield from self._options(option)
        yield schema
