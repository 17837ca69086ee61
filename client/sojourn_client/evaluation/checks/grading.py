"""One task's checks, each sent to whoever can answer it."""

import re
from collections.abc import Collection
from dataclasses import dataclass

from sojourn import jsontext
from sojourn.errors import InvalidRequest
from sojourn.jsontext import JsonObject
from sojourn.validation import suggestion, validated
from sojourn_client import Refused, Sandbox
from sojourn_client.evaluation.checks.evidence import Evidence
from sojourn_client.evaluation.checks.judge import Judge, JudgeCheck
from sojourn_client.evaluation.checks.python import CheckFiles, CheckFunction, PythonCheck
from sojourn_client.evaluation.checks.wording import grade_of
from sojourn_client.evaluation.checks.words import WordsCheck
from sojourn_client.evaluation.digests import digest_of_files
from sojourn_client.evaluation.tasks import EvalTask
from sojourn_client.evaluation.trials.trial import Grade, Trial
from sojourn_client.evaluation.usage import Tokens
from sojourn_client.render import changes_in

_OwnCheck = WordsCheck | JudgeCheck | CheckFunction


@dataclass(frozen=True)
class GradingKit:
    """What the graders of all tasks share."""

    tools: Collection[str]
    files: CheckFiles
    judge: Judge | None


class TaskGrader:
    """Making one, and `passes_untouched`, raise ValueError for a malformed check."""

    def __init__(self, task: EvalTask, kit: GradingKit) -> None:
        self._task = task
        self._kit = kit
        self._own: dict[int, _OwnCheck] = {}
        self._of_sandbox: dict[int, JsonObject] = {}
        for index, raw in enumerate(task.checks):
            try:
                check = self._read(raw)
            except (InvalidRequest, ValueError) as error:
                cause = error.detail if isinstance(error, InvalidRequest) else error
                raise ValueError(f"`checks.{index}`: {cause}") from None
            if check:
                self._own[index] = check
            else:
                self._of_sandbox[index] = raw
        code = digest_of_files(check.path for check in self._own.values() if isinstance(check, CheckFunction))
        self._has_judge = any(isinstance(check, JudgeCheck) for check in self._own.values())
        self.digest = jsontext.digest(task.checks, code, self._has_judge and kit.judge and kit.judge.model.choice.name)

    def graded(self, trial: Trial, sandbox: Sandbox, run: int) -> Trial:
        evidence = Evidence(trial.task, trial.transcript, sandbox, run)
        tokens = Tokens(self._kit.judge.model.choice if self._kit.judge else None)
        results = self._sandbox_grades(sandbox, run)
        results |= {index: self._grade(check, evidence, tokens) for index, check in self._own.items()}
        return trial.model_copy(
            update={
                "results": [results[index] for index in sorted(results)],
                "diff": changes_in(evidence.diff) if any(call.changes for call in evidence.calls) else [],
                "judge_usage": tokens.usage,
                "origin": trial.origin.model_copy(update={"checks": self.digest}),
            }
        )

    def passes_untouched(self, untouched: Sandbox) -> bool:
        """Whether doing and saying nothing would pass. No judge is asked that: it is taken to say no."""
        try:
            grades = list(self._sandbox_grades(untouched, 1).values())
        except Refused as refusal:
            if refusal.code != "invalid_request":
                raise
            places = list(self._of_sandbox)
            raise ValueError(re.sub(r"(?<=^`checks\.)\d+", lambda n: str(places[int(n[0])]), refusal.detail)) from None
        evidence = Evidence(self._task.id, [], untouched, 1)
        grades += [check.grade(evidence) for check in self._own.values() if not isinstance(check, JudgeCheck)]
        return not self._has_judge and all(grade.passed for grade in grades)

    def _read(self, raw: JsonObject) -> _OwnCheck | None:
        """None for a check of the sandbox's."""
        if "said" in raw and "asked" in raw:
            raise ValueError("A check has `said` or `asked`, not both.")
        if "said" in raw or "asked" in raw:
            return self._checked(validated(WordsCheck, raw))
        if "python" in raw:
            return self._kit.files.function(validated(PythonCheck, raw))
        if "judge" in raw and not self._kit.judge:
            raise ValueError("A `judge` check needs a model. Give the suite a `judge_model`.")
        return validated(JudgeCheck, raw) if "judge" in raw else None

    def _checked(self, check: WordsCheck) -> WordsCheck:
        for name in check.before or ():
            if name not in self._kit.tools:
                raise ValueError(f"There is no tool {name!r}.{suggestion(name, self._kit.tools)}")
        if check.asked and not self._task.user:
            raise ValueError("`asked` needs a `user` who can answer.")
        return check

    def _sandbox_grades(self, sandbox: Sandbox, run: int) -> dict[int, Grade]:
        if not self._of_sandbox:
            return {}
        results = sandbox.check(list(self._of_sandbox.values()), run=run)["results"]
        return dict(zip(self._of_sandbox, map(grade_of, results), strict=True))

    def _grade(self, check: _OwnCheck, evidence: Evidence, tokens: Tokens) -> Grade:
        if not isinstance(check, JudgeCheck):
            return check.grade(evidence)
        assert self._kit.judge
        return self._kit.judge.grade(check, evidence, tokens)
