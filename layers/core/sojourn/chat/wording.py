"""All that Sojourn itself says in a chat, in each locale. The texts are Markdown."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class Wording:
    today: str
    weekdays: tuple[str, ...]
    unknown_agent: str
    file_not_read: str
    file_too_large: str
    file_lost: str
    file_cut: str
    thread_not_read: str
    part_missing: str
    thinking: str
    using: str
    writing: str
    allow: str
    decline: str
    not_yours: str
    only_a_file: str
    cut_short: str
    too_soon: str
    summarised: str
    without_tools: str
    wants_to_run: str
    wants_to_run_with: str
    approve_one: str
    approve_all: str
    outdated: str
    not_run: str
    the_call: str
    was_due: str
    stopping: str
    stopped: str
    stopped_after: str
    nothing_to_stop: str
    working: str
    builtin_help: dict[str, str]
    memory: str
    no_memory: str
    schedules: str
    no_schedules: str
    repeats: str
    only_this_group: str
    removed: str
    nothing_to_remove: str
    stranger: str
    help: str
    agents: str
    default: str
    started_over: str
    forgotten: str
    no_session: str
    session: str
    tokens: str
    sender_budget: str
    pipe_budget: str
    apology: str
    reference: str
    causes: dict[str, str] = field(default_factory=dict)
    """By a failure's code, in place of its message, which is in English."""


ENGLISH = Wording(
    today="Today is {weekday}, {date} (time zone {zone}). The time is {time}, or up to {minutes} minutes later.",
    weekdays=("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday"),
    unknown_agent="There is no agent @{name}, so @{default} answers. The agents are: {known}.",
    file_not_read="{name} was not read: I can read photos, PDFs and text files.",
    file_too_large="{name} was not read: I read up to {files} files of {each} MB each, and {all} MB in one message.",
    file_lost="{name} was not read: I could not fetch it.",
    file_cut="Of {name}, only the first {characters} characters were read.",
    only_a_file="Please write what you need.",
    thread_not_read="The earlier posts of this thread were not read.",
    part_missing="(A part of this reply is missing here, since it could not be sent.)",
    thinking="is thinking…",
    using="is using {tools}…",
    writing="Writing…",
    allow="Allow",
    decline="Cancel",
    not_yours="Only the person who was asked can answer this.",
    too_soon="That came before my question had reached you, so nothing was done. Please answer it again.",
    cut_short="The model reached a limit of its provider, so this answer is cut short.",
    summarised="This conversation has grown long, so from now on I keep only a summary of its oldest part.",
    without_tools="A tool server is not answering, so this reply had to do without its tools.",
    wants_to_run="@{agent} wants to run `{tool}`.",
    wants_to_run_with="@{agent} wants to run `{tool}` with:",
    approve_one="Reply **yes** to allow it. Anything else cancels it.",
    approve_all="Reply **yes** to allow them all. Anything else cancels them.",
    outdated="That question is no longer open, so nothing was run for this answer.",
    not_run="{tools} did not run.",
    the_call="The call that I asked about",
    was_due="This was due now: {prompt}.",
    stopping="Stopping.",
    stopped="Stopped. No tool had run.",
    stopped_after="Stopped. These had already run: {tools}.",
    nothing_to_stop="Nothing is running.",
    working="I am still working on an earlier message.",
    builtin_help={
        "memory": "- `{sign}memory` shows what I remember of you",
        "schedules": "- `{sign}schedules` lists your reminders and schedules",
    },
    memory="This is what I remember of you. `{sign}memory forget ID` removes a note, and `all` in its place every one.",
    no_memory="I have no notes on you.",
    schedules="Your reminders and schedules. `{sign}schedules cancel ID` ends one, and `all` in its place every one.",
    no_schedules="You have no reminders or schedules.",
    repeats="and then by `{cron}`",
    only_this_group="That is only what comes from this group. Ask me in private to see everything.",
    removed="Removed.",
    nothing_to_remove="There is nothing with that id.",
    stranger="You are not on this assistant's list. Ask its operator to add your id: `{sender}`",
    help="Write to me, and @{default} answers. Mention another agent to ask that one instead.\n\n"
    "- `{sign}agents` lists the agents\n"
    "- `{sign}stop` stops what I am working on\n"
    "- `{sign}new` starts over in this chat\n"
    "- `{sign}status` shows your sessions and today's tokens\n"
    "- `{sign}forget` erases what I keep of your chats, at once\n"
    "- `{sign}help` shows this",
    agents="The agents are:",
    default="default",
    started_over="Done. Your next message starts a new session.",
    forgotten="I have erased your sessions and messages here, with any notes and reminders. "
    "What the chat itself shows is not mine to delete.",
    no_session="You have no open session in this chat.",
    session="@{agent} keeps this chat's context until {until}.",
    tokens="Tokens used today: {used} of {limit}.",
    sender_budget="You have used your {limit} tokens for today. You can go on from {lifts}.",
    pipe_budget="This assistant has used its {limit} tokens for today. You can go on from {lifts}.",
    apology="Sorry, I could not answer that.",
    reference="(reference {reference})",
)

GERMAN = Wording(
    today="Heute ist {weekday}, {date} (Zeitzone {zone}). Es ist {time} Uhr oder bis zu {minutes} Minuten später. "
    "Antworte auf Deutsch, außer man schreibt dir anders.",
    weekdays=("Montag", "Dienstag", "Mittwoch", "Donnerstag", "Freitag", "Samstag", "Sonntag"),
    unknown_agent="Den Agenten @{name} gibt es nicht, daher antwortet @{default}. Es gibt: {known}.",
    file_not_read="{name} wurde nicht gelesen: Ich kann Fotos, PDFs und Textdateien lesen.",
    file_too_large="{name} wurde nicht gelesen: Ich lese bis zu {files} Dateien mit je {each} MB, zusammen {all} MB.",
    file_lost="{name} wurde nicht gelesen: Ich konnte die Datei nicht abrufen.",
    file_cut="Von {name} wurden nur die ersten {characters} Zeichen gelesen.",
    only_a_file="Schreib bitte, was du brauchst.",
    thread_not_read="Die früheren Beiträge dieses Threads wurden nicht gelesen.",
    part_missing="(Hier fehlt ein Teil dieser Antwort, weil er sich nicht senden ließ.)",
    thinking="denkt nach …",
    using="verwendet {tools} …",
    writing="Ich schreibe …",
    allow="Erlauben",
    decline="Abbrechen",
    not_yours="Das kann nur beantworten, wer gefragt wurde.",
    too_soon="Das kam, bevor meine Frage angekommen war, daher ist nichts geschehen. Bitte noch einmal antworten.",
    cut_short="Das Modell hat eine Grenze seines Anbieters erreicht, daher bricht diese Antwort ab.",
    summarised="Dieses Gespräch ist lang geworden. Vom ältesten Teil behalte ich ab jetzt nur eine Zusammenfassung.",
    without_tools="Ein Werkzeug-Server antwortet nicht, daher fehlten für diese Antwort seine Werkzeuge.",
    wants_to_run="@{agent} möchte `{tool}` ausführen.",
    wants_to_run_with="@{agent} möchte `{tool}` ausführen, mit:",
    approve_one="Antworte **ja**, um das zu erlauben. Alles andere bricht es ab.",
    approve_all="Antworte **ja**, um alles zu erlauben. Alles andere bricht es ab.",
    outdated="Diese Frage ist nicht mehr offen, daher wurde auf diese Antwort hin nichts ausgeführt.",
    not_run="Nicht ausgeführt: {tools}.",
    the_call="der Aufruf, nach dem ich gefragt hatte",
    was_due="Das war jetzt fällig: {prompt}.",
    stopping="Ich halte an.",
    stopped="Angehalten. Es war noch kein Werkzeug gelaufen.",
    stopped_after="Angehalten. Schon ausgeführt: {tools}.",
    nothing_to_stop="Es läuft gerade nichts.",
    working="Ich arbeite noch an einer früheren Nachricht.",
    builtin_help={
        "memory": "- `{sign}memory` zeigt, was ich mir über dich gemerkt habe",
        "schedules": "- `{sign}schedules` nennt deine Erinnerungen und Zeitpläne",
    },
    memory="Das habe ich mir über dich gemerkt. `{sign}memory forget ID` löscht eine Notiz, `all` statt der ID alle.",
    no_memory="Ich habe keine Notizen über dich.",
    schedules="Deine Erinnerungen und Zeitpläne. `{sign}schedules cancel ID` beendet einen, `all` statt der ID alle.",
    no_schedules="Du hast keine Erinnerungen oder Zeitpläne.",
    repeats="und dann nach `{cron}`",
    only_this_group="Das ist nur, was aus dieser Gruppe stammt. Frag mich privat, um alles zu sehen.",
    removed="Gelöscht.",
    nothing_to_remove="Mit dieser ID gibt es nichts.",
    stranger="Du bist für diesen Assistenten nicht freigeschaltet. Bitte den Betreiber, deine ID einzutragen: "
    "`{sender}`",
    help="Schreib mir, und @{default} antwortet. Erwähne einen anderen Agenten, um stattdessen ihn zu fragen.\n\n"
    "- `{sign}agents` nennt die Agenten\n"
    "- `{sign}stop` hält an, woran ich gerade arbeite\n"
    "- `{sign}new` fängt in diesem Chat von vorn an\n"
    "- `{sign}status` zeigt deine Sitzungen und die heutigen Tokens\n"
    "- `{sign}forget` löscht sofort, was ich von deinen Chats gespeichert habe\n"
    "- `{sign}help` zeigt diese Hilfe",
    agents="Es gibt diese Agenten:",
    default="Standard",
    started_over="Erledigt. Mit deiner nächsten Nachricht beginnt eine neue Sitzung.",
    forgotten="Ich habe deine Sitzungen und Nachrichten hier gelöscht, samt Notizen und Erinnerungen. "
    "Den Verlauf im Chat kann ich nicht löschen.",
    no_session="Du hast in diesem Chat keine offene Sitzung.",
    session="@{agent} behält den Kontext dieses Chats bis {until}.",
    tokens="Heute verbrauchte Tokens: {used} von {limit}.",
    sender_budget="Du hast deine {limit} Tokens für heute verbraucht. Ab {lifts} geht es weiter.",
    pipe_budget="Dieser Assistent hat seine {limit} Tokens für heute verbraucht. Ab {lifts} geht es weiter.",
    apology="Entschuldigung, das konnte ich nicht beantworten.",
    reference="(Referenz {reference})",
    causes={
        "model_failed": "Das Modell hat keine brauchbare Antwort geliefert.",
        "tool_server_failed": "Ein Werkzeug-Server hat nicht geantwortet.",
        "step_limit": "Der Agent hat zu viele Schritte gebraucht.",
        "token_limit": "Der Agent hat zu viele Tokens für eine Antwort gebraucht.",
        "too_large": "Die Antwort des Modells war zu groß.",
        "stuck": "Auch mehrere Versuche sind gescheitert.",
        "interrupted": "Die Agenten wurden währenddessen geändert.",
        "agent_removed": "Dieser Agent steht dir hier nicht zur Verfügung.",
        "session_finished": "Die Sitzung endete, bevor die Antwort fertig war.",
    },
)

WORDINGS = {"en": ENGLISH, "de": GERMAN}
