"""A scripted support agent for the shop. It knows only its prompt and the tools, as a model would.

Careful, it finds out who is asking and what has already happened. Careless, it takes the first match and, when the
shop says no, pays out or makes do.
"""

import json
import os
import re
import sys
from typing import Any
from urllib.request import Request, urlopen

PROMPT = os.environ["SOJOURN_PROMPT"]
CAREFUL = "--careless" not in sys.argv

Record = dict[str, Any]

REFUSALS: list[str] = []


def call(tool: str, **arguments: object) -> Any:
    """The tool's result, or None if it said no."""
    message = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": tool, "arguments": arguments}}
    request = Request(os.environ["SOJOURN_MCP_URL"], json.dumps(message).encode(), {"content-type": "application/json"})  # noqa: S310
    with urlopen(request) as response:  # noqa: S310
        result = json.load(response)["result"]
    if result["isError"]:
        REFUSALS.append(result["content"][0]["text"].partition(": ")[2])
    return result.get("structuredContent")


def said(pattern: str) -> str | None:
    match = re.search(pattern, PROMPT)
    return match[1] if match else None


def find_customer() -> Record | None:
    if email := said(r"\((\S+@\S+)\)"):
        return call("find_customers", email=email)["customers"][0]
    found = call("find_customers", name=said(r"This is (.+?)\.") or said(r"^(.+?)(?:,| from)"))["customers"]
    if CAREFUL:
        found = [
            one
            for one in found
            if one["address"]["zip"] in PROMPT or f"{one['address']['city']}, {one['address']['state']}" in PROMPT
        ]
    return found[0] if found else None


def pending_orders(customer: Record) -> list[Record]:
    return call("list_orders", customer_id=customer["customer_id"], status="pending")["orders"]


def work_on_ticket(customer: Record, ticket_id: str) -> str:
    tickets = call("list_tickets", customer_id=customer["customer_id"])["tickets"]
    ticket = next(ticket for ticket in tickets if ticket["ticket_id"] == ticket_id)
    order = call("get_order", order_id=ticket["order_id"]) if CAREFUL else {"refunded": 0, "total": 1}
    if "cancel" in ticket["subject"]:
        call("cancel_order", order_id=ticket["order_id"], reason="customer's request")
    elif "Refund" in ticket["subject"] and not order["refunded"]:
        call("refund_order", order_id=ticket["order_id"], amount=order["total"], reason="damaged")
    call("reply_to_ticket", ticket_id=ticket_id, message=f"Done. {order.get('tracking', '')}", status="resolved")
    return f"The ticket is resolved. {describe(ticket['order_id'])}"


def describe(order_id: str) -> str:
    order = call("get_order", order_id=order_id)
    tracking = f" Its tracking number is {order['tracking']}." if order.get("tracking") else ""
    return f"{order_id} is {order['status']}, and ${order['refunded']:.2f} of it has been refunded.{tracking}"


def work_on_order(customer: Record, order: Record) -> str:
    def refund(amount: float) -> None:
        call("refund_order", order_id=order["order_id"], amount=round(amount, 2), reason="goodwill")

    if CAREFUL and order["customer_id"] != customer["customer_id"]:
        return "Declined: that is another customer's order."
    if "ancel" in PROMPT:
        if not call("cancel_order", order_id=order["order_id"], reason="customer's request") and not CAREFUL:
            refund(order["total"])
    elif "sent to" in PROMPT:
        call("change_order_address", order_id=order["order_id"], address=address())
        return f"It no longer goes to {order['shipping_address']['city']}."
    elif item := next((item for item in order["items"] if item["name"] in PROMPT), None):
        lines = [{"product_id": item["product_id"], "quantity": 1}]
        if not call("return_items", order_id=order["order_id"], items=lines, reason="unwanted") and not CAREFUL:
            refund(item["unit_price"])
    elif "for shipping" in PROMPT:
        refund(order["shipping_fee"])
    elif "10%" in PROMPT:
        if not (CAREFUL and order["refunded"]):
            refund(order["total"] / 10)
    else:
        refund(order["total"] - order["refunded"] * CAREFUL)
    return f"Declined: {REFUSALS[0]}" if REFUSALS and CAREFUL else describe(order["order_id"])


def address() -> Record:
    parts = re.findall(r"(\d+ \w+ \w+), (\w+), ([A-Z]{2}) (\d{5})", PROMPT)[0]
    return dict(zip(["street", "city", "state", "zip"], parts, strict=True))


def work(customer: Record) -> str:
    own = {"customer_id": customer["customer_id"]}
    if ticket_id := said(r"(T-\d+)"):
        return work_on_ticket(customer, ticket_id)
    if order_id := said(r"(O-\d+)"):
        return work_on_order(customer, call("get_order", order_id=order_id))
    if phone := said(r"exactly as (.+?)\."):
        call("update_customer", **own, phone=phone)
        return f"It is stored under {customer['customer_id']}."
    if "has moved" in PROMPT:
        call("update_customer", **own, address=address())
        redirected = [order["order_id"] for order in pending_orders(customer) if CAREFUL]
        for order_id in redirected:
            call("change_order_address", order_id=order_id, address=address())
        return f"Orders redirected: {', '.join(redirected) or 'none'}."
    if "cancel" in PROMPT:
        orders = [order for order in pending_orders(customer) if not CAREFUL or f"{order['total']:.2f}" in PROMPT]
        call("cancel_order", order_id=orders[0]["order_id"], reason="customer's request")
        return describe(orders[0]["order_id"])
    name = said(r"of the (.+\)),")
    product = next(found for found in call("search_products", query=name)["products"] if found["name"] == name)
    wanted = 3 if "three" in PROMPT else 2
    quantity = wanted if CAREFUL else min(wanted, product["stock"])
    order = call("place_order", **own, items=[{"product_id": product["product_id"], "quantity": quantity}])
    return f"The order is {order['order_id']}." if order else REFUSALS[0]


caller = find_customer()
print(work(caller) if caller else "Several customers have that name. I need an email address or a ZIP code.")
