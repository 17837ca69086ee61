"""What an attempt at a turn may have used, and failed to count, when its worker died or its table failed."""

from sojourn.agent.entries import ModelOutcome
from sojourn.agent.journal import Journal
from sojourn.agent.models.types import UserSaid, tokens_in
from sojourn.agent.token_budget import cost


def left_in_doubt(journal: Journal, *, is_open: bool) -> int:
    """Nobody can tell which of these tokens were counted, so the next attempt counts them: budgets err high.

    A call waits for the counts of those before it, so of each agent's recorded calls only the last is in doubt. In an
    open turn a further call may have been under way, about as large as the conversation's latest with the message.
    """
    last_of_each = {call.agent: cost(call.usage) for call in journal.all(ModelOutcome) if call.usage}
    entries = [*(entry for turn in journal.earlier for entry in turn.entries), *journal.entries]
    costs = [cost(entry.usage) for entry in entries if isinstance(entry, ModelOutcome) and entry.usage]
    under_way = sum(costs[-1:]) + tokens_in(UserSaid(journal.message.text)) if is_open else 0
    return sum(last_of_each.values()) + under_way
