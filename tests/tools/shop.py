"""A deployment's own tools, which the tests register by import path."""

from langchain_core.tools import tool

ran = []


@tool
def refund(order: int, amount: int) -> str:
    """Refund an order."""
    ran.append(("refund", order, amount))
    return f"Refunded order {order}."


async def find_order(order: int) -> str:
    """Look an order up."""
    ran.append(("find_order", order))
    return f"Order {order} was paid."


@tool
def stock(item: str) -> str:
    """How many are in stock."""
    ran.append(("stock", item))
    return f"17 of {item}"


TOOLS = [refund, stock]
