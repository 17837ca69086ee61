"""The caps: on one sandbox, on one address, and on what the deployment costs in a day."""
