"""The keys that send input and edit a user's message, and the palette's new thread."""

import asyncio
import json
import uuid
from dataclasses import replace

from rich.text import Text

from explorer.api.actions import Action, SendInput
from explorer.api.talking import has_conversation, last_reply, typed_input, user_message
from explorer.display.editable import as_typed, read_typed
from explorer.display.outline import Node, wrapped
from explorer.errors import BadInput
from explorer.tui.browser import Browser
from explorer.tui.dialogs.forms import RAW, Field, Form, Values
from explorer.tui.running.perform import perform_with_forms, target

_MESSAGE = Field("message", "Message", "what the user says next")
_INPUT = Field(RAW, "Input", "JSON, as the application passes it to invoke")


async def send(browser: Browser) -> None:
    selection, head_id = target(browser)
    thread_id, head = selection.history.thread_id, selection.history.head
    is_chat, reply = await asyncio.to_thread(lambda: (has_conversation(head), last_reply(head)))
    about = [Node(0, Text("ai", "bold green"), lambda width: wrapped(reply, width), is_open=True)]
    is_root = not selection.history.ns
    form = Form([*(about if reply and is_root else ()), _MESSAGE], _INPUT, _as_json, starts_raw=not is_chat)
    await perform_with_forms(
        browser, f"Send to {thread_id}", [form], lambda filled: replace(_input(thread_id, filled[0]), head_id=head_id)
    )


async def new_thread(browser: Browser) -> None:
    browser.require_no_run()
    made_up = str(uuid.uuid4())
    message = Form([_MESSAGE._replace(hint="what the user says first")], _INPUT, _as_json)

    def action(filled: list[Values]) -> Action:
        return replace(_input(filled[1].get("id", "").strip() or made_up, filled[0]), create=True)

    await perform_with_forms(browser, "New thread", [message, Form([Field("id", "Thread id", made_up)])], action)


async def edit_message(browser: Browser) -> None:
    selection, head_id = target(browser)
    near = browser.inspector.path if browser.pane == "inspector" else None
    message = await asyncio.to_thread(user_message, selection.history, selection.step, near)
    shown = as_typed(message.text)

    def action(filled: list[Values]) -> Action:
        return message.edited(read_typed(filled[0].get("message", shown), message.text, "The message"), head_id)

    form = Form([Field("message", "Message", initial=shown)])
    await perform_with_forms(browser, "Edit the message, and go on from it on a new branch", [form], action)


def _input(thread_id: str, values: Values) -> SendInput:
    if not values:
        raise BadInput("Type something first.")
    if RAW in values:
        return SendInput(thread_id, input=typed_input(values[RAW]))
    return SendInput(thread_id, values["message"])


def _as_json(values: Values) -> str:
    return json.dumps({"messages": [{"role": "user", "content": values["message"]}]}) if values else ""
