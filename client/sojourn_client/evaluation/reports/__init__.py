"""The results for people and for CI: in the terminal, as a page, as Markdown and as JUnit XML."""
