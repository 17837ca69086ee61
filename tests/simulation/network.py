"""What lies between a function and AWS: delays, throttles, lost requests, lost answers, and botocore's retries."""

from collections import Counter

from botocore.exceptions import ClientError, ReadTimeoutError

from sojourn import aws
from sojourn.clock import SECOND
from sojourn.errors import Busy, StorageError
from tests.simulation.scheduler import Killed, require

FAULTS = ("throttled", "request lost", "answer lost", "killed before", "killed after")

_WEIGHTS = (4, 3, 6, 1, 1)
_THROTTLED = {"Error": {"Code": "ThrottlingException"}, "ResponseMetadata": {"HTTPStatusCode": 400}}


class Network:
    def __init__(self, scheduler, random):
        self._scheduler, self._random = scheduler, random
        self.fault_rate = random.choice([0, 0.02, 0.1, 0.25])
        self.stall_rate = random.choice([0, 0.03, 0.15])
        self.seen = Counter()

    def strikes(self, fault):
        """For faults that belong to one service."""
        struck = self._random.random() < self.fault_rate
        self.seen[fault] += struck
        return struck

    def explain(self, error):
        """A function may fail because of the network, and for no other reason."""
        require(isinstance(error, StorageError | Busy | TimeoutError), "no crash", error)

    def send(self, perform, retries_after=lambda **_: None):
        """`retries_after` is the client's `needs-retry` listener, which may say False."""
        for _ in range(aws.ATTEMPTS):
            fault = None
            if self._random.random() < self.fault_rate:
                [fault] = self._random.choices(FAULTS, _WEIGHTS)
                self.seen[fault] += 1
            self._travel()
            answer = None
            if fault in (None, "answer lost", "killed after"):
                try:
                    answer = perform()
                except ClientError as refusal:
                    answer = refusal
                self._travel()
            if fault is None:
                if isinstance(answer, ClientError):
                    raise answer
                return answer
            if fault.startswith("killed"):
                raise Killed
            if fault == "throttled":
                error = ClientError(_THROTTLED, "Simulated")
                continue
            error = ReadTimeoutError(endpoint_url="simulated")
            self._scheduler.sleep(self._random.choice([1, 50, 5 * SECOND]))
            if retries_after(caught_exception=error, response=None) is False:
                break
        raise error

    def _travel(self):
        chance = self._random.random
        self._scheduler.sleep(1 + int(chance() * (4 * SECOND if chance() < self.stall_rate else 8)))
