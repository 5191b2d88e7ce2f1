"""Finding the arguments of a write that the model made up."""

from collections.abc import Mapping, Sequence
from typing import Any

from surefoot.reliability.actions import ToolFacts
from surefoot.reliability.grounding.blocks import Block
from surefoot.reliability.sources.amounts import Amounts
from surefoot.reliability.sources.kinds import read_arguments
from surefoot.reliability.sources.references import References


def unsourced(
    arguments: Mapping[str, Any], evidence: Sequence[str], tool: ToolFacts
) -> dict[str, str]:
    """Map the path of each argument that has no source, such as "items[1].id", to its value.

    `evidence` is oldest first. Only identifiers, addresses and amounts need a source.
    """
    values = read_arguments(arguments, tool)
    if not any(value.needs_source for value in values):
        return {}
    texts = [Block(text) for text in evidence]
    references, amounts = References(texts), Amounts(texts, values)
    return {
        value.path: value.text
        for value in values
        if value.needs_source and not (amounts if value.is_amount else references).has(value)
    }
