"""Any program as the agent under test."""

import os
import shutil
import signal
import subprocess
import sys
import tempfile
from contextlib import nullcontext, suppress
from pathlib import Path

from pydantic import ValidationError

from sojourn import jsontext
from sojourn.timeouts import in_background
from sojourn.validation import explain
from sojourn_client.evaluation.agents.base import Effort, facts_of, filled
from sojourn_client.evaluation.agents.relay import Relay
from sojourn_client.evaluation.digests import digest_of_files
from sojourn_client.evaluation.suite import Variant
from sojourn_client.evaluation.trials.conversation import LiveConversation
from sojourn_client.evaluation.trials.trouble import Trouble
from sojourn_client.evaluation.usage import Usage

_MESSAGE_BYTES = 256 * 1024
_LOG_BYTES = 8000


class CommandAgent:
    """No shell is involved, so a prompt is only ever one argument, or text on standard input."""

    def __init__(self, variant: Variant, folder: Path, policy: str, relay: Relay) -> None:
        """Raises ValueError if there is no such program."""
        assert variant.command
        program = filled(variant.command[0], {"python": sys.executable})
        if not shutil.which(folder / program if "/" in program else program, path=variant.env.get("PATH")):
            raise ValueError(f"starts with {program!r}, which is not a program that can be run here.")
        self._command = variant.command
        self._variant = variant
        self._folder = folder
        self._policy = policy
        self._relay = relay
        self.digest = jsontext.digest(variant.model_dump(), digest_of_files(folder / word for word in self._command))

    def converse(self, conversation: LiveConversation, prompt: str) -> Effort:
        direct = nullcontext(conversation.mcp_url) if self._variant.direct else None
        with tempfile.TemporaryDirectory() as scratch:
            files = {name: Path(scratch, name) for name in ("stdin", "stdout", "stderr", "usage")}
            with direct or self._relay.serving(conversation) as mcp_url:
                facts = facts_of(conversation, prompt, self._policy, mcp_url) | {"usage_file": str(files["usage"])}
                exit_code = self._run(conversation, facts, files)
            if message := _end_of(files["stdout"], _MESSAGE_BYTES).strip():
                conversation.agent_says(message)
            else:
                conversation.catch_up()
            if self._calls_directly(conversation):
                conversation.look_for_unseen_refusals()
            if exit_code == os.EX_TEMPFAIL:
                conversation.end(Trouble.outage(f"the command exited with {exit_code}, for a temporary failure."))
            elif exit_code:
                conversation.end(f"It exited with {exit_code}.")
            return self._effort(_end_of(files["stderr"], _LOG_BYTES), files["usage"])

    def _calls_directly(self, conversation: LiveConversation) -> bool:
        """Whether it has a way to the sandbox that the relay does not see."""
        return self._variant.direct or bool(conversation.api_url)

    def _run(self, conversation: LiveConversation, facts: dict[str, str], files: dict[str, Path]) -> int | None:
        """The exit code, or None if the program had to be stopped."""
        files["stdin"].write_text(facts["prompt"], "utf-8")
        values = {name: value.replace("\0", "") for name, value in facts.items()}  # No argument can hold that.
        # The agent under test needs only its run's address. The API key would let it make sandboxes without a cap.
        inherited = {name: value for name, value in os.environ.items() if name != "SOJOURN_API_KEY"}
        own = {name: filled(value, values) for name, value in self._variant.env.items()}
        with files["stdin"].open("rb") as stdin, files["stdout"].open("wb") as out, files["stderr"].open("wb") as err:
            process = subprocess.Popen(  # noqa: S603
                [filled(word, values | {"python": sys.executable}) for word in self._command],
                cwd=self._folder,
                env=inherited | own | {f"SOJOURN_{name.upper()}": value for name, value in values.items()},
                stdin=stdin,
                stdout=out,
                stderr=err,
                start_new_session=True,
            )
        exited = in_background(process.wait)
        try:
            conversation.wait_for(exited, calls_directly=self._calls_directly(conversation))
            return exited.result() if exited.done() else None
        finally:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(process.pid, signal.SIGKILL)  # The whole group: nothing that it started outlives its trial.
            exited.result()

    def _effort(self, log: str, usage_file: Path) -> Effort:
        if not usage_file.exists():
            return Effort(None, log)
        try:
            usage = Usage.model_validate_json(usage_file.read_bytes())
        except ValidationError as error:
            return Effort(None, f"{log}\nsojourn: the usage file was not read. {explain(error)}")
        return Effort(usage.at(self._variant.price) if self._variant.price else usage, log)


def _end_of(path: Path, most_bytes: int) -> str:
    with path.open("rb") as file:
        skipped = file.seek(max(0, path.stat().st_size - most_bytes))
        return (f"[{skipped} bytes are left out]\n" if skipped else "") + file.read().decode(errors="replace")
