# For `--agent`. It names no model, so it has the one in SOJOURN_MODEL.
id: model
name: Rental desk
