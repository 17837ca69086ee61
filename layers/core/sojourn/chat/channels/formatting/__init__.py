"""From a model's Markdown to each channel's own format, in parts that fit."""
