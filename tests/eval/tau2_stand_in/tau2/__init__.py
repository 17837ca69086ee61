"""Two small domains of our own, behind those of tau2-bench's names that the adapter uses."""
