"""The one table that holds everything, and the engines behind it. It knows keys and items, and no session."""
