"""Tools that a caller declares as data. They are checked when the sandbox is made, and none runs as code."""
