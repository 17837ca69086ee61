"""A sandbox's records: how they are stored, read, searched and compared. No tool or transport is known here."""
