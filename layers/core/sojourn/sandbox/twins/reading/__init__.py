"""From a document or a tool list to typed operations and schemas, whatever its dialect. Nothing is fetched."""
