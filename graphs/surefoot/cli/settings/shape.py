"""What a JSON schema expects at one place."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

Schema = Mapping[str, Any]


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

    def of_key(self, key: str) -> "Shape":
        schema = self._first("properties").get(key) or self._first("additionalProperties")
        return Shape(schema, self.definitions)

    def of_item(self) -> "Shape":
        return Shape(self._first("items"), self.definitions)

    def _first(self, keyword: str) -> Schema:
        found = (option.get(keyword) for option in self._options(self.schema))
        return next((schema for schema in found if isinstance(schema, dict)), {})

    def _options(self, schema: Schema) -> Iterator[Schema]:
        if "$ref" in schema:
            yield from self._options(self.definitions[schema["$ref"].rpartition("/")[2]])
        for option in schema.get("anyOf", ()):
            yield from self._options(option)
        yield schema
