"""A shop's tools. Each acts for the signed-in customer, whom the model cannot choose."""

from typing import Any

from langchain.tools import ToolRuntime, tool
from langgraph.store.base import BaseStore

# In a real shop, your order system takes the place of these.
SAMPLE_ORDERS = {
    "A-3310": {"item": "kettle", "total": 46.25, "refunded": 0},
    "B-1172": {"item": "espresso machine", "total": 189.0, "refunded": 0},
}


def orders_of(runtime: ToolRuntime[Any, Any]) -> tuple[BaseStore, tuple[str, ...]]:
    """Orders are kept outside `("users", name)`, since a customer can edit what is there."""
    store, user = runtime.store, runtime.server_info.user if runtime.server_info else None
    if store is None or user is None:
        raise RuntimeError("The shop needs a server with users.")
    namespace = ("orders", user.identity.encode().hex())  # a label cannot hold a full stop
    if not store.search(namespace, limit=1):
        for number, order in SAMPLE_ORDERS.items():
            store.put(namespace, number, order)
    return store, namespace


@tool
def my_orders(runtime: ToolRuntime[Any, Any]) -> dict[str, Any]:
    """List the customer's orders by number, with their totals in dollars."""
    store, namespace = orders_of(runtime)
    return {item.key: item.value for item in store.search(namespace, limit=100)}


@tool
def refund(order: str, amount: float, runtime: ToolRuntime[Any, Any]) -> str:
    """Refund an amount of one of the customer's orders, in dollars."""
    store, namespace = orders_of(runtime)
    if (found := store.get(namespace, order)) is None:
        return f"Error: this customer has no order {order}."
    if found.value["refunded"]:  # or several small refunds would get round the approval
        return "Error: this order has had its one refund."
    if not 0 < amount <= found.value["total"]:
        return f"Error: the amount must be over 0 and at most {found.value['total']}."
    store.put(namespace, order, {**found.value, "refunded": amount})
    return f"Refunded ${amount:.2f} of order {order}."


my_orders.metadata = {"effect": "read"}
refund.metadata = {"effect": "write"}
TOOLS = [my_orders, refund]
