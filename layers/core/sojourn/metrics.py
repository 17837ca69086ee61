"""CloudWatch metrics, as log lines in the embedded metric format, which take no request."""

import os


def record(name: str, value: int, unit: str = "Count") -> None:
    """Only where the template has named a namespace, so that a local server's output stays readable."""
    if namespace := os.environ.get("METRICS_NAMESPACE"):
        from aws_lambda_powertools.metrics import MetricUnit, single_metric  # A first tool call records nothing.

        with single_metric(name, MetricUnit(unit), value, namespace=namespace):  # `Metrics` is shared by all threads.
            pass
