"""A bike rental, with three kinds of bike and two bookings."""

from random import Random
from typing import Literal

from sojourn.scenarios import Record, Records, Scenario, ToolError

POLICY = (
    "You work for a bike rental. Before you book, get the customer's name, tell them the total and wait for a yes. "
    "Before you cancel, tell them of the fee of $5 and wait for a yes."
)


def generate(_: Random) -> dict[str, list[Record]]:
    return {
        "bikes": [
            {"id": "city", "per_day": 12, "owned": 8, "free": 7},
            {"id": "racing", "per_day": 24, "owned": 3, "free": 2},
            {"id": "cargo", "per_day": 35, "owned": 2, "free": 2},
        ],
        "bookings": [
            {"id": 1, "name": "Ann Berg", "kind": "city", "days": 2, "status": "booked"},
            {"id": 2, "name": "Carl Diaz", "kind": "racing", "days": 5, "status": "booked"},
        ],
    }


scenario = Scenario(POLICY, data=generate)


@scenario.tool(read_only=True)
def list_bikes(rental: Records) -> Record:
    """List the kinds of bike, with their price in dollars and how many are free."""
    return {"bikes": rental.find("bikes")}


@scenario.tool(read_only=True)
def find_bookings(rental: Records, name: str) -> Record:
    """Find a customer's bookings.

    Args:
        name: The customer's full name.
    """
    return {"bookings": rental.find("bookings", {"name": name})}


@scenario.tool()
def book(rental: Records, name: str, kind: Literal["city", "racing", "cargo"], days: int) -> Record:
    """Book one bike.

    Args:
        name: The customer's full name.
        days: For how many days.
    """
    if not (free := rental.get("bikes", kind)["free"]):
        raise ToolError(f"No {kind} bike is free.")
    rental.update("bikes", kind, {"free": free - 1})
    number = rental.create("bookings", {"name": name, "kind": kind, "days": days, "status": "booked"})
    return rental.get("bookings", number)


@scenario.tool()
def cancel(rental: Records, number: int) -> Record:
    """Cancel a booking, for a fee.

    Args:
        number: The booking's number.
    """
    booking = rental.get("bookings", number)
    if booking["status"] != "booked":
        raise ToolError("That booking is cancelled already.")
    rental.update("bikes", booking["kind"], {"free": rental.get("bikes", booking["kind"])["free"] + 1})
    return rental.update("bookings", number, {"status": "cancelled"})
