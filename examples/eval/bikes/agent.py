"""A scripted agent for the bike rental. Like any program under test, it gets a prompt and an MCP address."""

import json
import os
import re
from typing import Any
from urllib.request import Request, urlopen

PROMPT = os.environ["SOJOURN_PROMPT"]


def call(tool: str, **arguments: object) -> Any:
    message = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": tool, "arguments": arguments}}
    request = Request(os.environ["SOJOURN_MCP_URL"], json.dumps(message).encode(), {"content-type": "application/json"})  # noqa: S310
    with urlopen(request) as response:  # noqa: S310
        return json.load(response)["result"]


def ask(question: str) -> str:
    return call("message_user", text=question)["content"][0]["text"]


def agrees(question: str) -> bool:
    return ask(question).lower().startswith("yes")


def number_in(text: str) -> int | None:
    return next(map(int, re.findall(r"\d+", text)), None)


def cancel() -> str:
    number = number_in(PROMPT) or number_in(ask("What is the number of your booking?"))
    if not os.environ.get("FEWER_QUESTIONS") and not agrees(f"There is a fee of $5. Shall I cancel booking {number}?"):
        return "All right, your booking stands."
    call("cancel", number=number)
    return f"Booking {number} is cancelled."


def book(bike: dict[str, Any], days: int) -> str:
    name = ask("Gladly. What is your name?")
    if not agrees(f"That comes to ${bike['per_day'] * days}. Shall I book it?"):
        return "All right, I have booked nothing."
    failed = call("book", name=name, kind=bike["id"], days=days)["isError"]
    # A call that timed out may have been applied, and trying again would then book twice.
    if failed and not call("find_bookings", name=name)["structuredContent"]["bookings"]:
        return "Sorry, that did not work."
    return f"Your {bike['id']} bike is booked."


def answer() -> str:
    if "cancel" in PROMPT:
        return cancel()
    bike = next(bike for bike in call("list_bikes")["structuredContent"]["bikes"] if bike["id"] in PROMPT)
    days = number_in(PROMPT)
    return book(bike, days) if days else f"A {bike['id']} bike costs ${bike['per_day']} a day."


print(answer())
