"""Slack, Telegram and a webhook receiver on loopback: each sends events as the service does, and enforces its rules."""

import base64
import hashlib
import hmac
import html
import itertools
import json
import os
import re
import threading
import time
from urllib.parse import urlencode

from standardwebhooks import Webhook
from werkzeug.wrappers import Response

from tests.support.loopback import Loopback

BOT_TOKEN = "4242:the-bot-token"
SECRET = "whsec_dGhlLXNlY3JldC1vZi10aGUtcGlwZQ"


def answer(body, status=200, **headers):
    headers = {name.replace("_", "-"): str(value) for name, value in headers.items()}
    return Response(json.dumps(body), status, headers, content_type="application/json")


class Service(Loopback):
    channel = "webhook"
    posting = ""
    """The method that makes a post."""

    def __init__(self, app):
        super().__init__()
        self.app = app
        self.posts = []
        """The bot's, as the chat shows them now."""
        self.calls = []
        """(method, arguments) of every request."""
        self.refusals = []
        """The answers to the next posts. None lets one through."""
        self.failing = {}
        """By method, the answer to every such request."""
        self.files = {}
        self._ids = itertools.count(1000)
        os.environ.update(BOT_TOKEN=BOT_TOKEN, SECRET=SECRET)

    @property
    def texts(self):
        return [post["text"] for post in self.posts]

    def called(self, method):
        return [arguments for name, arguments in self.calls if name == method]

    def until(self, condition):
        """Let time pass, for a turn's ticks too, until the condition holds."""
        for _ in range(200):
            if condition():
                return
            self.app.wait(1), time.sleep(0.1)
        self.broken_rules.append(f"waited in vain, after {[name for name, _ in self.calls]}")

    def pipe(self, **more):
        usual = {"channel": self.channel, "api_url": self.url, "allow": "anyone"}
        return usual | {"bot_token": "env:BOT_TOKEN", "secret": "env:SECRET"} | more

    def say(self, *arguments, **members):
        """The texts that the bot posts in return."""
        before = len(self.posts)
        assert self.post(*arguments, **members).status_code == 200
        self.app.work()
        return self.texts[before:]

    def _respond(self, request):
        method = "file" if request.path.startswith("/file") else request.path.rpartition("/")[2]
        arguments = request.get_json(silent=True) or request.values.to_dict()
        self.calls.append((method, arguments))
        if method == self.posting and self.refusals and (refusal := self.refusals.pop(0)):
            return refusal
        try:
            return self.failing.get(method) or self._take(request, method, arguments)
        except Exception as broken:
            self.broken_rules.append(f"{method}: {broken!r}")
            return answer({"ok": False}, 400)


class Slack(Service):
    channel = "slack"
    posting = "chat.postMessage"

    def __init__(self, app):
        super().__init__(app)
        self.names = {"U1": "Ann", "U2": "Bob", "U0KIM": "Kim", "C1": "general"}
        self.written = []
        """People's messages."""
        self.last_ts = "0.1"

    def throttled(self, seconds):
        return answer({"ok": False, "error": "ratelimited"}, 429, Retry_After=seconds)

    def refusal(self, error):
        return answer({"ok": False, "error": error})

    def gone(self):
        return self.refusal("channel_not_found")

    def post(self, text, sender="U1", channel="D1", **members):
        event = {"type": "message", "user": sender, "channel": channel, "ts": f"{next(self._ids)}.1", "text": text}
        self.written.append(event | members)
        envelope = {"type": "event_callback", "team_id": "T1", "event_id": f"Ev{next(self._ids)}"}
        return self.deliver(envelope | {"event": event | members, "authorizations": [{"user_id": "UBOT"}]})

    def press(self, post, label, sender="U1"):
        [button] = [one for one in self.buttons(post) if one["text"]["text"] == label]
        payload = {
            "type": "block_actions",
            "user": {"id": sender, "team_id": "T1"},
            "channel": {"id": post["channel"]},
            "container": {"type": "message", "message_ts": post["ts"]},
            "message": {name: post[name] for name in ("ts", "thread_ts", "text", "blocks") if name in post},
            "actions": [button],
        }
        form = urlencode({"payload": json.dumps(payload)})
        assert self.deliver(form, content_type="application/x-www-form-urlencoded").status_code == 200

    def buttons(self, post):
        return [one for block in post.get("blocks", ()) if block["type"] == "actions" for one in block["elements"]]

    def shown(self, post):
        """The text that people see. A stream's Markdown stays as it is."""
        if "blocks" not in post:
            return html.unescape(post["text"])
        pieces = post["blocks"][0]["elements"]
        return "\n".join("".join(element["text"] for element in piece["elements"]) for piece in pieces)

    def attach(self, name, media_type, data, **more):
        self.files[path := f"/files-pri/T1-F{next(self._ids)}/download"] = data, media_type
        file = {"name": name, "mimetype": media_type, "size": len(data), "url_private_download": self.url + path}
        return {"subtype": "file_share", "files": [file | more]}

    def deliver(self, envelope, secret=SECRET, age=0, **options):
        body, at = envelope if isinstance(envelope, str) else json.dumps(envelope), int(time.time()) - age
        signature = hmac.new(secret.encode(), f"v0:{at}:{body}".encode(), hashlib.sha256).hexdigest()
        headers = {"x-slack-request-timestamp": str(at), "x-slack-signature": f"v0={signature}"}
        return self.app.chat("POST", "/events", body, token=None, headers=headers, **options)

    def _take(self, request, method, sent):
        assert request.headers["authorization"] == f"Bearer {BOT_TOKEN}"
        if method == "file":
            data, media_type = self.files[request.path]
            return Response(data, content_type=media_type)
        found = getattr(self, "_" + method.replace(".", "_").lower())(sent)
        return self.refusal(found) if isinstance(found, str) else answer({"ok": True, **(found or {})})

    def _auth_test(self, _):
        return {"user": "sojourn", "user_id": "UBOT"}

    def _users_info(self, sent):
        name = self.names.get(sent["user"])
        return {"user": {"id": sent["user"], "profile": {"display_name": name}}} if name else "user_not_found"

    def _conversations_info(self, sent):
        return {"channel": {"name": self.names.get(sent["channel"], "other"), "is_private": sent["channel"][0] == "G"}}

    def _conversations_replies(self, sent):
        own = [post | {"user": "UBOT", "bot_id": "B1"} for post in self.posts]
        here = [one for one in self.written + own if one["channel"] == sent["channel"]]
        thread = [one for one in here if sent["ts"] in (one["ts"], one.get("thread_ts"))]
        thread.sort(key=lambda one: float(one["ts"]))
        thread = [one for one in thread if float(one["ts"]) < float(sent["latest"])]
        start = int(sent.get("cursor") or 1)
        end = start + int(sent["limit"])
        cursor = str(end) if end < len(thread) else ""
        return {"messages": thread[:1] + thread[start:end], "response_metadata": {"next_cursor": cursor}}

    def _assistant_threads_setstatus(self, sent):
        assert sent.keys() >= {"channel_id", "thread_ts", "status"}

    def _reactions_add(self, sent):
        assert sent.keys() >= {"channel", "timestamp", "name"}

    _reactions_remove = _reactions_add

    def _chat_postephemeral(self, sent):
        assert sent.keys() >= {"channel", "user", "text"}

    def _chat_postmessage(self, sent):
        _check_slack_post(sent)
        self.last_ts = f"{next(self._ids)}.1"
        self.posts.append(sent | {"ts": self.last_ts})
        return {"ts": self.last_ts}

    def _chat_startstream(self, sent):
        assert sent["thread_ts"]
        assert sent["channel"].startswith("D") or (sent["recipient_user_id"] and sent["recipient_team_id"])
        self.posts.append(sent | {"ts": f"{next(self._ids)}.1", "text": "", "is_streaming": True})
        return {"ts": self.posts[-1]["ts"]}

    def _chat_appendstream(self, sent):
        assert "<" not in sent["markdown_text"], "not escaped"
        if not (post := self._own(sent)).get("is_streaming"):
            return "message_not_in_streaming_state"
        post["text"] += sent["markdown_text"]
        return None

    def _chat_stopstream(self, sent):
        refused = self._chat_appendstream({"markdown_text": ""} | sent)
        self._own(sent).pop("is_streaming", None)
        return refused

    def _chat_update(self, sent):
        _check_slack_post(sent)
        if self._own(sent).get("is_streaming"):
            return "streaming_state_conflict"
        self._own(sent).update(sent)
        return {"ts": sent["ts"]}

    def _chat_delete(self, sent):
        self.posts.remove(self._own(sent))

    def _own(self, sent):
        [post] = [post for post in self.posts if (post["channel"], post["ts"]) == (sent["channel"], sent["ts"])]
        return post


def _check_slack_post(post):
    assert 0 < len(post["text"].strip()) < 4000, "blank, or too long"
    assert not re.search(r"<(?!https?://)|&(?!amp;|lt;|gt;)", post["text"]), "not escaped"
    assert len(json.dumps(post.get("blocks"), ensure_ascii=False, separators=(",", ":"))) < 13_000, "blocks too long"
    for block in post.get("blocks", ()):
        assert block["elements"], "an empty block"
        for piece in block["elements"] if block["type"] == "rich_text" else ():
            assert piece["elements"], "an empty section"
            assert all(one["type"] in ("text", "link") and one["text"] for one in piece["elements"]), "a ping, or empty"


class Telegram(Service):
    channel = "telegram"
    posting = "sendMessage"
    webhook = None

    def __init__(self, app):
        super().__init__(app)
        self.updates = []
        """Those that wait for `getUpdates`, where there is no app to send them to."""
        self._has_updates = threading.Condition()

    def throttled(self, seconds):
        return answer({"ok": False, "error_code": 429, "parameters": {"retry_after": seconds}}, 429)

    def refusal(self, description="Bad Request"):
        return answer({"ok": False, "error_code": 400, "description": description}, 400)

    def gone(self):
        return answer({"ok": False, "error_code": 403, "description": "Forbidden: bot was blocked by the user"}, 403)

    def post(self, text, sender=1, group=None, **members):
        user = _user(sender)
        chat = _group(group) if group else user | {"type": "private"}
        entities = [
            {
                "type": "mention" if found[0][0] == "@" else "bot_command",
                "offset": units(text[: found.start()]),
                "length": units(found[0]),
            }
            for found in re.finditer(r"^/[\w@]+|(?<!\w)@\w+", text)
        ]
        is_caption = members.keys() & {"photo", "document", "voice", "video"}
        content = (
            {"caption": text, "caption_entities": entities} if is_caption else {"text": text, "entities": entities}
        )
        message = {"message_id": next(self._ids), "from": user, "chat": chat} | (content if text else {})
        return self.deliver({"update_id": next(self._ids), "message": message | members})

    def press(self, post, label, sender=1):
        [button] = [one for one in self.buttons(post) if one["text"] == label]
        chat = _user(sender) | {"type": "private"} if post["chat_id"] > 0 else _group(post["chat_id"])
        press = {"id": str(next(self._ids)), "from": _user(sender), "data": button["callback_data"]}
        press["message"] = {"message_id": post["id"], "chat": chat}
        assert self.deliver({"update_id": next(self._ids), "callback_query": press}).status_code == 200

    def buttons(self, post):
        return [button for row in post.get("reply_markup", {}).get("inline_keyboard", ()) for button in row]

    def attach(self, name, media_type, data, **more):
        self.files[file_id := f"F{next(self._ids)}"] = data
        file = {"file_id": file_id, "file_size": len(data)} | more
        if media_type == "image/jpeg":
            return {"photo": [{"file_id": "thumbnail", "width": 90}, file | {"width": 1280}]}
        return {"document": file | {"file_name": name, "mime_type": media_type}}

    def deliver(self, update, secret=SECRET):
        if self.app is None:
            with self._has_updates:
                self.updates.append(update)
                self._has_updates.notify_all()
            return answer({})
        headers = {"x-telegram-bot-api-secret-token": secret}
        return self.app.chat("POST", "/events", update, token=None, headers=headers)

    def quote(self, post):
        return {
            "reply_to_message": {"message_id": post["id"], "from": {"id": 4242, "is_bot": True}, "text": post["text"]}
        }

    def _take(self, request, method, sent):
        if method == "file":
            return Response(self.files[request.path.removeprefix(f"/file/bot{BOT_TOKEN}/documents/")])
        assert request.path == f"/bot{BOT_TOKEN}/{method}"
        found = getattr(self, f"_{method.lower()}")(sent)
        return (
            found if isinstance(found, Response) else answer({"ok": True, "result": True if found is None else found})
        )

    def _getme(self, _):
        return {"id": 4242, "is_bot": True, "username": "Team_Bot"}

    def _getwebhookinfo(self, _):
        return self.webhook or {"url": ""}

    def _setwebhook(self, sent):
        assert sent["url"].startswith("https://")
        self.webhook = sent

    def _getupdates(self, sent):
        if self.webhook:
            return answer({"ok": False, "error_code": 409, "description": "Conflict: webhook is active"}, 409)
        with self._has_updates:
            self.updates = [update for update in self.updates if update["update_id"] >= sent.get("offset", 0)]
            self._has_updates.wait_for(lambda: self.updates, min(sent["timeout"], 1))
            return list(self.updates)

    def _getfile(self, sent):
        return {"file_path": f"documents/{sent['file_id']}"} if sent["file_id"] in self.files else self.refusal()

    def _sendchataction(self, sent):
        assert (bool(sent["chat_id"]), sent["action"]) == (True, "typing")

    def _sendmessagedraft(self, sent):
        assert sent["chat_id"] > 0, "not a private chat"
        assert sent["draft_id"]
        _check_telegram_text(sent)

    def _answercallbackquery(self, sent):
        assert sent["callback_query_id"]
        assert len(sent.get("text", "")) <= 200

    def _editmessagereplymarkup(self, sent):
        [post] = [post for post in self.posts if (post["chat_id"], post["id"]) == (sent["chat_id"], sent["message_id"])]
        return None if post.pop("reply_markup", None) else self.refusal("Bad Request: message is not modified")

    def _sendmessage(self, sent):
        _check_telegram_text(sent)
        known = "chat_id message_thread_id text entities link_preview_options reply_parameters reply_markup"
        assert sent.keys() <= set(known.split()), "unknown parameter"
        assert all(len(button["callback_data"].encode()) <= 64 for button in self.buttons(sent))
        self.posts.append(sent | {"id": next(self._ids)})
        return {"message_id": self.posts[-1]["id"]}


def _user(user_id):
    return {"id": int(user_id), "is_bot": False, "first_name": "Ann" if int(user_id) == 1 else "Bob"}


def _group(chat_id):
    return {"id": chat_id, "type": "supergroup", "title": "Family"}


def _check_telegram_text(post):
    assert 0 < units(post["text"].strip()) <= units(post["text"]) <= 4096, "blank, or too long"
    entities = post.get("entities", [])
    assert len(entities) <= 100, "too many entities"
    assert all(0 <= e["offset"] < e["offset"] + e["length"] <= units(post["text"]) for e in entities)


class Receiver(Service):
    def pipe(self, **more):
        return {"push_url": self.url, "secret": "env:SECRET"} | more

    def throttled(self, seconds):
        return answer({}, 429, Retry_After=seconds)

    def gone(self):
        return answer({}, 410)

    def post(self, text, sender="ann", **metadata):
        self.app.post(text, sender, **metadata)
        return answer({})

    def attach(self, name, media_type, data):
        return {"attachments": [{"name": name, "media_type": media_type, "data": base64.b64encode(data).decode()}]}

    def _take(self, request, *_):
        event = Webhook(SECRET).verify(request.data, dict(request.headers))
        assert request.headers["webhook-id"] == event["data"]["id"]
        self.posts.append(event["data"] | {"type": event["type"]})
        return Response(status=204)


def units(text):
    return len(text.encode("utf-16-le")) // 2
