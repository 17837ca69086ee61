"""The results as JUnit XML: a suite for each variant, and a case for each trial."""

from xml.etree.ElementTree import Element, tostring

from sojourn_client.evaluation.reports import wording
from sojourn_client.evaluation.reports.markup import tag
from sojourn_client.evaluation.scoring.results import Results
from sojourn_client.evaluation.trials.trial import Trial


def junit(results: Results) -> str:
    suites = []
    for score in results.variants:
        cases = [_case(trial) for trial in results.trials if trial.variant == score.variant]
        counts = {"tests": len(cases), "failures": score.failed, "errors": score.errors}
        suites.append(tag("testsuite", *cases, name=score.variant, **counts))
    if results.trials_not_run:  # Or the trials that did end would pass for a whole run.
        problem = tag("error", message=next(wording.conclusions(results)).text)
        case = tag("testcase", problem, classname="sojourn eval", name="all trials ran")
        suites.append(tag("testsuite", case, name="sojourn eval", tests=1, failures=0, errors=1))
    return tostring(tag("testsuites", *suites, name=results.suite), encoding="unicode")


def _case(trial: Trial) -> Element:
    problem = None
    if trial.outcome != "passed":
        text = "\n\n".join(f"{heading}:\n{body}" for heading, body in wording.evidence(trial).items())
        problem = tag("failure" if trial.outcome == "failed" else "error", text, message=trial.reason)
    name = f"{trial.task} #{trial.number}"
    return tag("testcase", problem, classname=trial.variant, name=name, time=f"{trial.seconds:.3f}")
