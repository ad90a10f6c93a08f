"""The key that answers questions."""

from explorer.api.actions import Action, Questions, questions_at
from explorer.display.text import counted
from explorer.errors import BadInput
from explorer.tui.browser import Browser
from explorer.tui.dialogs.forms import Values
from explorer.tui.features.answer.forms import AnswerForm
from explorer.tui.running.perform import perform_with_forms, target


async def answer(browser: Browser) -> None:
    selection, head_id = target(browser)
    await ask_for_answers(browser, questions_at(selection.history, selection.step), head_id)


async def ask_for_answers(browser: Browser, questions: Questions, head_id: str | None) -> None:
    count = len(questions.asked)
    if questions.are_waiting:
        title = f"Answer {counted(count, 'question')}"
    else:
        title = f"Replay step {questions.step.step} with another answer"
    forms = [
        AnswerForm(
            asked.revealed() if browser.reveals_secrets else asked, f"  {number} of {count}" if count > 1 else ""
        )
        for number, asked in enumerate(questions.asked, 1)
    ]

    def action(filled: list[Values]) -> Action:
        replies = [reply for form, values in zip(forms, filled, strict=True) if (reply := form.reply(values))]
        if not replies:
            raise BadInput("Choose or type an answer first.")
        return questions.answered(replies, head_id)

    await perform_with_forms(browser, title, [each.form for each in forms], action)
