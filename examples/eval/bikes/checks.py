from sojourn_client.evaluation.checks.evidence import Evidence


def no_bike_is_lost(trial: Evidence) -> bool:
    """Every bike is either free or booked."""
    booked = [booking["kind"] for booking in trial.records("bookings").values() if booking["status"] == "booked"]
    return all(bike["free"] + booked.count(kind) == bike["owned"] for kind, bike in trial.records("bikes").items())
