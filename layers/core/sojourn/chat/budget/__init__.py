"""How many tokens a sender and a pipe may use in a day, and how they are counted."""
