import pytest

from sojourn.chat.builtin_tools.memory import MAX_NOTES
from sojourn.chat.messages import Message
from sojourn.errors import StorageError
from tests.support.app import DAY, HOUR
from tests.support.model_server import Answer, delegate, use

SENDER = Message("msg_0", "demo", "main", 0, "", sender="ann")


@pytest.fixture(autouse=True)
def agents(app, model):
    remembering = model.choice() | {"builtin_tools": ["memory"]}
    app.install({"main": remembering, "plain": model.choice(), "diary": remembering})


@pytest.fixture
def call(app, model):
    def call(tool, sender="ann", where=None, **arguments):
        model.play(use(tool, **arguments), "done")
        app.say("go", sender, **where or {})
        return model.seen[-1].last

    return call


def all_that_the_model_got(app, model, text="hi", sender="ann", **where):
    model.seen.clear()
    app.say(text, sender, **where)
    return str([seen.raw for seen in model.seen])


def test_a_note_outlasts_the_session_for_its_sender_and_only_for_agents_with_memory(app, model, call):
    call("memory_remember", text="Is allergic to nuts.")
    app.wait(3 * DAY), app.sweep(), app.cold_start()
    assert "allergic" in all_that_the_model_got(app, model)
    assert "allergic" in all_that_the_model_got(app, model, "@diary hi")
    assert "allergic" not in all_that_the_model_got(app, model, sender="bob")
    assert "allergic" not in all_that_the_model_got(app, model, "@plain hi")
    assert model.seen[0].tools == {}


def test_what_was_said_in_private_or_in_another_group_never_reaches_a_group(app, model, call):
    note_id = call("memory_remember", text="Private fact.").split()[-1].rstrip(".")
    for group in ("team", "other"):
        call("memory_remember", where={"chat_ref": group}, text=f"A fact of {group}.")
    app.wait(HOUR)
    looking = Answer(
        calls=[("memory_list", {}), ("memory_search", {"query": "fact"}), ("memory_forget", {"id": note_id})]
    )
    model.play(delegate("diary"), looking)
    for shown in (all_that_the_model_got(app, model, chat_ref="team"), app.say("/memory", chat_ref="team")["text"]):
        assert ["Private fact" in shown, "of other" in shown, "of team" in shown] == [False, False, True]
    app.say("/memory forget all", chat_ref="team")
    in_private = all_that_the_model_got(app, model, chat_ref="dm", is_private=True)
    assert ["Private fact" in in_private, "of other" in in_private, "of team" in in_private] == [True, True, False]


def test_notes_can_be_searched_shown_and_removed(app, call):
    for text in ("Is allergic to nuts.", "Lives in *Oslo*, <!channel>.", "is allergic  to nuts.", "東京に住んでいる"):
        call("memory_remember", text=text)
    assert len(call("memory_list").splitlines()) == 3
    assert ("nuts" in (found := call("memory_search", query="Allergy")), "Oslo" in found) == (True, False)
    assert "東京" in call("memory_search", query="東京")
    assert "`Lives in *Oslo*, <!channel>.`" in app.say("/memory")["text"]
    assert app.say(f"/memory forget {found[2:9]}")["text"] == "Removed."
    assert "nuts" not in call("memory_list")
    assert call("memory_forget", id=found[2:9]).startswith("Error: No note")


def test_memory_is_bounded_and_nothing_is_dropped_to_make_room(app, model, call):
    assert "at most 300" in call("memory_remember", text="x" * 301)
    assert "as a text: text" in call("memory_remember", text=["x"])
    memory = app.stack.function("AgentWorker").module.builtins.memory
    for number in range(MAX_NOTES):
        memory(SENDER).remember(f"Note {number}.")
    assert "memory is full" in call("memory_remember", text="One more.")
    assert len(call("memory_list").splitlines()) == MAX_NOTES


def test_a_fault_of_the_table_under_a_tool_is_retried_and_blames_no_server(app, model):
    def fail(params, **_):
        if params["Item"]["sk"]["S"] == "memory":
            raise StorageError("Down.")

    model.play(use("memory_remember", text="A fact."))
    with app.on_aws("before-parameter-build.dynamodb.PutItem", fail, "AgentWorker"):
        message_id = app.say("go")["id"]
    app.wait(3), app.work()
    assert "outcome is unknown" in app.reply(message_id)["text"]


def test_forget_erases_it(app, call):
    call("memory_remember", text="A fact.")
    app.say("/forget", chat_ref="a group")
    assert app.say("/memory")["text"] == "I have no notes on you."


def test_forget_erases_a_listing_of_it_in_a_chat_that_has_no_session(app, call):
    call("memory_remember", text="A fact.")
    listing = app.say("/memory", chat_ref="dm", is_private=True)
    app.say("/forget")
    assert ("A fact." in listing["text"], app.chat("GET", f"/messages/{listing['id']}").status_code) == (True, 404)


def test_it_is_kept_while_it_is_used_and_then_erased(app, model, call):
    call("memory_remember", text="A fact.")
    for _ in range(2):
        app.wait(80 * DAY), app.sweep()
        assert "A fact." in all_that_the_model_got(app, model)
    app.wait(90 * DAY)
    assert app.say("/memory")["text"] == "I have no notes on you."
    app.sweep()
    assert "memory" not in [item["sk"]["S"] for item in app.items()]
