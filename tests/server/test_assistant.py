from tests.support.assistant import assistant_on
from tests.support.served import TOKEN

KEY = "Zq7xB3dE9xQwLm42"


def test_an_assistant_finds_a_failure_and_resumes_it(server, outage):
    thread = server.start("orders", {"item": "tea", "outage": str(outage)}, context={"name": "ada", "api_key": KEY})
    with assistant_on(server.location, "--allow-run") as ask:
        said = [ask("threads"), ask("overview"), ask("search", text="tea", thread=thread)]
        said += [ask(name, thread=thread) for name in ("explain", "history", "read", "diff")]
        said += [ask("blame", thread=thread, path="log"), ask.error("explain", thread="nope")]
        outage.unlink()
        said += [ask.do("resume", thread)]
    assert "the warehouse is down for ‹masked›" in said[3]
    assert not [text for text in said if KEY in text or TOKEN in text]
    assert server.values(thread)["log"] == ["pack", "tea to ada", "bill"]
