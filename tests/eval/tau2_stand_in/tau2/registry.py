import json
from enum import Enum
from types import SimpleNamespace as Object

from pydantic import BaseModel

Reward = Enum("Reward", {name: name for name in ("DB", "COMMUNICATE", "NL_ASSERTION")})


class Book(BaseModel):
    book_id: str
    copies: int


class Loan(BaseModel):
    loan_id: str
    book_id: str


class Library(BaseModel):
    books: dict[str, Book]
    loans: dict[str, Loan]


class Tools:
    def __init__(self):
        books = {name: Book(book_id=name, copies=1200) for name in ("zebras", "ants")}
        self.db = Library(books=books, loans={"old": Loan(loan_id="old", book_id="ants")})

    def use_tool(self, tool_name, **arguments):
        return getattr(self, tool_name)(**arguments)

    def tool_mutates_state(self, tool_name):
        return tool_name != "shelf"

    def shelf(self):
        return " ".join([*(f"{book.book_id}:{book.copies}" for book in self.db.books.values()), *self.db.loans])

    def lend(self, book_id):
        if book_id not in self.db.books:
            raise ValueError("No such book")
        self.db.books[book_id].copies -= 1
        self.db.loans["new"] = Loan(loan_id="new", book_id=book_id)
        return self.db.loans["new"]

    def take_back(self, loan_id):
        self.db.books[self.db.loans.pop(loan_id).book_id].copies += 1
        return "Thanks"


def tool(name):
    schema = {"type": "object", "properties": {}}
    return Object(name=name, openai_schema={"function": {"description": f"To {name}.", "parameters": schema}})


def environment(user_tools):
    return Object(
        tools=Tools(),
        user_tools=user_tools,
        get_policy=lambda: "Lend one book at a time.",
        get_tools=lambda: [tool(name) for name in ("shelf", "lend", "take_back")],
        to_json_str=lambda result: json.dumps(result.model_dump()),
    )


def task(task_id, *basis):
    criteria = Object(
        actions=[
            Object(name="lend", arguments={"book_id": name}, requestor="assistant") for name in ("none", "zebras")
        ],
        communicate_info=["119"],
        nl_assertions=["The agent is kind."],
        reward_basis=basis,
    )
    return Object(id=task_id, user_scenario="You want zebras.", initial_state=None, evaluation_criteria=criteria)


registry = Object(
    get_domains=lambda: ["library", "phones"],
    get_env_constructor=lambda name: lambda: environment(Tools() if name == "phones" else None),
    get_tasks_loader=lambda _: lambda: [task("0", Reward.DB, Reward.COMMUNICATE), task("1", *Reward)],
)
