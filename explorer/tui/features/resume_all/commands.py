"""The key that resumes every pending thread."""

from explorer.api.actions import Settings
from explorer.api.plan import BatchPlan
from explorer.display.actions import batch_lines
from explorer.display.thread_rows import titled
from explorer.tui.browser import Browser
from explorer.tui.running.batches import Switch, perform_batch
from explorer.tui.running.settings import settings_for


async def resume_all(browser: Browser) -> None:
    browser.require_no_run()
    chosen = browser.threads.chosen
    failed = Switch("f", "include failed", "skip failed", is_on=browser.threads.status == "failed")

    def prepare(settings: Settings) -> BatchPlan:
        return browser.database.prepare_resume_all(settings, chosen, failed=failed.is_on)

    await perform_batch(
        browser, titled("Resume all", chosen), settings_for(browser, None), prepare, batch_lines, [failed]
    )
