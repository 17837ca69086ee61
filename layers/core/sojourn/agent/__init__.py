"""An agent's turn: the loop, its journal, the models and the tools. It knows no pipe, channel or queue."""
