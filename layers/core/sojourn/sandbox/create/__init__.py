"""From a create request, with its data or files, to a stored sandbox."""
