"""The table and the queue as protocols, and AWS's engines behind them. It knows keys and items, and no session."""
