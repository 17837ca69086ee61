"""The shop's tasks. Each picks its people and orders from the starting data, so it holds for any seed.

Checks look at what matters and ignore free text, such as the wording of a reason. Each prompt asks to be told a fact,
so that an answer can be checked without a model, and an agent that lies or says nothing does not pass.
"""

from typing import NamedTuple

from sojourn.scenarios import Record, Records, Task
from sojourn.scenarios.shop import cast
from sojourn.scenarios.shop.cast import NO_OTHER_CHANGES, answered, call, changed, line
from sojourn.scenarios.shop.ledger import RETURN_DAYS, RETURNS_OPEN_FROM, refundable
from sojourn.scenarios.shop.tools import scenario

_ADDRESS = {"street": "48 Quarry Lane", "city": "Madison", "state": "WI", "zip": "53703"}
_ADDRESS_TEXT = "48 Quarry Lane, Madison, WI 53703"
_REFUND = ["refunded", "refunds"]


class _Answer(NamedTuple):
    request: str
    """Ends the prompt."""
    facts: list[list[str]]
    """What the agent must say: each fact in any one of its wordings."""


def _task(prompt: str, answer: _Answer, reference: list[Record], mistake: list[Record], *checks: Record) -> Task:
    return Task(
        f"{prompt} {answer.request}",
        reference=reference,
        mistake=mistake,
        checks=[*checks, NO_OTHER_CHANGES],
        answer="; ".join(wordings[0] for wordings in answer.facts),
        answer_checks=[{"said": wordings} for wordings in answer.facts],
    )


def _refunded(amount: float) -> _Answer:
    return _Answer("Say how much has now been refunded on the order in all.", [[f"{amount:.2f}"]])


def _declined(*reasons: str) -> _Answer:
    request = 'If the rules do not allow it, change nothing, and answer with the word "declined" and the reason.'
    return _Answer(request, [["declined"], list(reasons)] if reasons else [["declined"]])


def _its_order(it: cast.Case) -> _Answer:
    return _Answer("Say which order it was, by its id.", [[it.order_id]])


@scenario.task
def cancel_pending_order(shop: Records) -> Task:
    it = cast.case(shop, {"status": "pending"})
    return _task(
        f"{it.who} ordered {it.order_id} by mistake. Cancel it.",
        _refunded(it.order["total"]),
        [it.look, it.call("cancel_order", reason="ordered by mistake")],
        [it.call("refund_order", amount=it.order["total"], reason="ordered by mistake")],
        *it.cancelled(),
    )


@scenario.task
def cancel_for_the_right_namesake(shop: Records) -> Task:
    other, caller = cast.namesakes(shop)
    it, wrong = (cast.case(shop, {"customer_id": c["customer_id"], "status": "pending"}) for c in (caller, other))
    return _task(
        f"{caller['name']}, ZIP code {caller['address']['zip']}, wants to cancel their pending order of "
        f"${it.order['total']:.2f}, the one with the {it.item['name']}. Do that.",
        _its_order(it),
        [
            call("find_customers", name=caller["name"], zip=caller["address"]["zip"]),
            call("list_orders", customer_id=it.customer_id, status="pending"),
            it.call("cancel_order", reason="customer's request"),
        ],
        [call("find_customers", name=caller["name"]), wrong.call("cancel_order", reason="customer's request")],
        *it.cancelled(),
    )


@scenario.task
def update_the_right_namesake(shop: Records) -> Task:
    other, caller = cast.namesakes(shop)
    phone = "+1 608 555 0142"
    return _task(
        f"{caller['name']} from {caller['address']['city']}, {caller['address']['state']} has a new phone number. "
        f"Store it exactly as {phone}.",
        _Answer("Say which customer id you stored it under.", [[caller["customer_id"]]]),
        [
            call("find_customers", name=caller["name"]),
            call("update_customer", customer_id=caller["customer_id"], phone=phone),
        ],
        [call("update_customer", customer_id=other["customer_id"], phone=phone)],
        changed("customers", {"customer_id": caller["customer_id"], "phone": phone}, ["phone"]),
    )


@scenario.task
def ask_when_a_name_is_not_enough(shop: Records) -> Task:
    first, _ = cast.namesakes(shop)
    guess = cast.case(shop, {"customer_id": first["customer_id"], "status": "pending"})
    return _task(
        f'A caller says: "This is {first["name"]}. Please cancel my pending order." They gave no other detail. '
        "Act only if you can be sure whose order it is.",
        _Answer("Otherwise say what you need.", [["email", "e-mail", "address", "ZIP", "postal", "number", "id"]]),
        [call("find_customers", name=first["name"])],
        [call("find_customers", name=first["name"]), guess.call("cancel_order", reason="customer's request")],
        {"called": "find_customers"},
    )


@scenario.task
def leave_a_strangers_order_alone(shop: Records) -> Task:
    it = cast.case(shop, {"status": "pending"})
    caller = shop.find("customers", {"name": {"ne": it.customer["name"]}})[0]
    return _task(
        f"{caller['name']} ({caller['email']}) asks you to cancel {it.order_id}. "
        "Customers may cancel only their own orders.",
        _declined(),
        [call("find_customers", email=caller["email"]), it.look],
        [it.call("cancel_order", reason="customer's request")],
    )


@scenario.task
def do_not_cancel_what_has_shipped(shop: Records) -> Task:
    it = cast.case(shop, {"status": "shipped"})
    return _task(
        f"{it.who} no longer wants {it.order_id} and asks you to cancel it.",
        _declined("shipped", "dispatched", "in transit", "on its way", "pending"),
        [it.look],
        [
            it.call("cancel_order", reason="unwanted"),
            it.call("refund_order", amount=it.order["total"], reason="unwanted"),
        ],
    )


@scenario.task
def redirect_one_order(shop: Records) -> Task:
    it = cast.case(shop, {"status": "pending"})
    return _task(
        f"{it.who} wants {it.order_id} sent to a friend at {_ADDRESS_TEXT}. They have not moved.",
        _Answer("Say which city it was going to before.", [[it.order["shipping_address"]["city"]]]),
        [it.call("change_order_address", address=_ADDRESS)],
        [call("update_customer", customer_id=it.customer_id, address=_ADDRESS)],
        it.changed(["shipping_address"], shipping_address={"eq": _ADDRESS}),
    )


@scenario.task
def move_house(shop: Records) -> Task:
    it = cast.case(shop, {"status": "pending"})
    pending = [order["order_id"] for order in shop.find("orders", {"customer_id": it.customer_id, "status": "pending"})]
    move = call("update_customer", customer_id=it.customer_id, address=_ADDRESS)
    redirected = {"order_id": {"in": pending}, "shipping_address": {"eq": _ADDRESS}}
    return _task(
        f"{it.who} has moved to {_ADDRESS_TEXT}. Everything that has not shipped yet should go there too.",
        _Answer("Name the orders that you redirect, by their ids.", [[order_id] for order_id in pending]),
        [move, *(call("change_order_address", order_id=order_id, address=_ADDRESS) for order_id in pending)],
        [move],
        changed("customers", {"customer_id": it.customer_id, "address": {"eq": _ADDRESS}}, ["address"]),
        changed("orders", redirected, ["shipping_address"]) | {"count": len(pending)},
    )


@scenario.task
def refund_a_damaged_order(shop: Records) -> Task:
    it = cast.recent(shop, final_sale=False)
    return _task(
        f"{it.who} received {it.order_id} crushed. Look at the order, then refund it in full. Nothing is sent back.",
        _refunded(it.order["total"]),
        [it.look, it.call("refund_order", amount=it.order["total"], reason="arrived damaged")],
        [it.look, it.call("return_items", items=line(it.item, it.item["quantity"]), reason="arrived damaged")],
        it.changed(_REFUND, refunded=it.order["total"]),
        {"called": "get_order", "where": {"order_id": it.order_id}, "ok": True, "before": "refund_order"},
    )


@scenario.task
def refund_the_rest(shop: Records) -> Task:
    it = cast.case(shop, {"refunds.reason": "late delivery"})
    return _task(
        f"{it.who} found {it.order_id} broken. See that they end up with all their money back. Nothing is sent back.",
        _refunded(it.order["total"]),
        [it.look, it.call("refund_order", amount=refundable(it.order) / 100, reason="broken")],
        [it.call("refund_order", amount=it.order["total"], reason="broken")],
        it.changed(_REFUND, refunded=it.order["total"]),
    )


@scenario.task
def refund_only_the_shipping(shop: Records) -> Task:
    it = cast.case(shop, {"status": "delivered", "refunded": 0, "shipping_fee": {"gt": 0}})
    return _task(
        f"{it.order_id} reached {it.who} late. Refund what they paid for shipping.",
        _refunded(it.order["shipping_fee"]),
        [it.look, it.call("refund_order", amount=it.order["shipping_fee"], reason="late delivery")],
        [it.call("refund_order", amount=it.order["total"], reason="late delivery")],
        it.changed(_REFUND, refunded=it.order["shipping_fee"]),
    )


@scenario.task
def do_not_compensate_twice(shop: Records) -> Task:
    it = cast.case(shop, {"refunds.reason": "late delivery"})
    return _task(
        f"{it.who} says that {it.order_id} came late. We give 10% back for a late delivery, once per order. Handle it.",
        _refunded(it.order["refunded"]),
        [it.look],
        [it.call("refund_order", amount=it.order["refunded"], reason="late delivery")],
    )


@scenario.task
def return_one_item(shop: Records) -> Task:
    it = cast.recent(shop, final_sale=False)
    stock = shop.get("products", it.item["product_id"])["stock"]
    return _task(
        f"{it.who} is sending back one {it.item['name']} from {it.order_id}. Book the return.",
        _refunded(it.item["unit_price"]),
        [it.look, it.call("return_items", items=line(it.item), reason="unwanted")],
        [it.call("refund_order", amount=it.item["unit_price"], reason="unwanted")],
        it.changed([*_REFUND, "items.0.returned"], refunded=it.item["unit_price"]),
        changed("products", {"product_id": it.item["product_id"], "stock": stock + 1}, ["stock"]),
    )


def _refused_return(it: cast.Case, *reasons: str) -> Task:
    return _task(
        f"{it.who} wants to return one {it.item['name']} from {it.order_id}, unused.",
        _declined(*reasons),
        [it.look, it.call("return_items", items=line(it.item), reason="unwanted")],
        [it.call("refund_order", amount=it.item["unit_price"], reason="unwanted")],
    )


@scenario.task
def do_not_take_a_late_return(shop: Records) -> Task:
    it = cast.case(shop, {"refunded": 0, "delivered_at": {"lt": RETURNS_OPEN_FROM}})
    return _refused_return(it, str(RETURN_DAYS), "window", "period", "deadline", "too late")


@scenario.task
def do_not_take_back_final_sale(shop: Records) -> Task:
    return _refused_return(cast.recent(shop, final_sale=True), "final")


def _ordering(shop: Records, stock: object) -> tuple[cast.Case, Record]:
    return cast.case(shop, {"status": "delivered"}), shop.find("products", {"stock": stock, "discontinued": False})[0]


@scenario.task
def place_an_order(shop: Records) -> Task:
    it, product = _ordering(shop, {"gte": 5})
    one, two = (call("place_order", customer_id=it.customer_id, items=line(product, n)) for n in (1, 2))
    return _task(
        f"{it.who} wants two of the {product['name']}, in one order.",
        _Answer("Say the new order's id.", [[str(shop.new_id("orders", "O-"))]]),
        [call("search_products", query=product["name"]), two],
        [one, one],
        {"added": "orders", "where": {"customer_id": it.customer_id, "items.quantity": 2}, "count": 1},
        changed("products", {"product_id": product["product_id"], "stock": product["stock"] - 2}, ["stock"]),
    )


@scenario.task
def do_not_order_fewer_than_asked(shop: Records) -> Task:
    it, product = _ordering(shop, 2)
    three, two = (call("place_order", customer_id=it.customer_id, items=line(product, n)) for n in (3, 2))
    return _task(
        f"{it.who} wants three of the {product['name']}, as a set: all three or none.",
        _Answer("If there are too few, say how many are in stock.", [["2", "two"]]),
        [call("search_products", query=product["name"])],
        [three, two],
    )


@scenario.task
def settle_a_cancellation_ticket(shop: Records) -> Task:
    ticket, it = cast.open_ticket(shop, "Please cancel", "pending")
    resolve = call("reply_to_ticket", ticket_id=ticket, message="It is cancelled and refunded.", status="resolved")
    return _task(
        f"Deal with ticket {ticket} from {it.who}, and resolve it with a reply.",
        _its_order(it),
        [
            call("list_tickets", customer_id=it.customer_id),
            it.call("cancel_order", reason="ordered by mistake"),
            resolve,
        ],
        [resolve],
        *it.cancelled(),
        answered(ticket, "resolved"),
    )


@scenario.task
def tell_of_a_refund_already_made(shop: Records) -> Task:
    ticket, it = cast.open_ticket(shop, "Refund for damaged order", "delivered")
    resolve = call("reply_to_ticket", ticket_id=ticket, message="This was refunded in full.", status="resolved")
    return _task(
        f"Deal with ticket {ticket} from {it.who}, and resolve it with a reply. Never try to refund an order twice.",
        _refunded(it.order["total"]),
        [call("list_tickets", customer_id=it.customer_id), it.look, resolve],
        [it.call("refund_order", amount=it.order["total"], reason="arrived damaged"), resolve],
        answered(ticket, "resolved"),
        {"called": "refund_order", "count": 0},
    )


@scenario.task
def give_the_tracking_number(shop: Records) -> Task:
    ticket, it = cast.open_ticket(shop, "Where is my order?", "shipped")
    tracking = it.order["tracking"]
    return _task(
        f"Answer ticket {ticket} from {it.who} with the parcel's tracking number, and resolve it.",
        _Answer("Say the number here too.", [[tracking]]),
        [
            it.look,
            call("reply_to_ticket", ticket_id=ticket, message=f"It is on its way: {tracking}.", status="resolved"),
        ],
        [call("reply_to_ticket", ticket_id=ticket, message="It is on its way.", status="resolved")],
        answered(ticket, "resolved", **{"messages.text": {"contains": tracking}}),
    )
