"""Twins: an OpenAPI document or an MCP tool list, compiled into collections, starting data and declared tools.

`reading` makes operations of either. `inference` finds the resources behind them, and what each operation does to one.
The modules here write that down as tools and data. Nothing of this package runs during a tool call.
"""
