import pickle

import pytest

from explorer.runner.secrets import secrets_in
from explorer.values.masking import blob_without, without
from explorer.values.secrets import looks_secret

KEY = "Zq7xB3dE9xQw"
UUID = "0f8fad5b-d9cb-469f-a165-70867728950e"
ORDINARY = {
    "issue_key": "PROJ-1234",
    "project_key": "PROJ",
    "s3_key": "reports/2026/q1final2.pdf",
    "sort_key": "created_at",
    "output_key": "final_answer",
    "cache_key": KEY,
    "idempotency_key": UUID,
    "session_key": "user-1234",
    "key": "customerAccountNumber",
    "auth": "oauth2",
    "auth_mode": "oauth2",
    "langgraph_auth_user_id": KEY,
    "use_auth": True,
    "use_token": False,
    "pass_threshold": 3,
    "max_tokens": 100,
    "eos_token": "</s>",
    "api_key_header": "X-API-Key",
    "GOOGLE_APPLICATION_CREDENTIALS": "/srv/app/gcp.json",
    "credentials": "gcp-2026.json",
    "private_key": "~/.ssh/id_ed25519",
    "group_keys": ["region", "year"],
}


@pytest.mark.parametrize(("name", "value"), ORDINARY.items())
def test_ordinary_config_is_no_secret(name, value):
    assert not looks_secret(name, value)
    assert secrets_in("a.db", [{name: value}]) == []


@pytest.mark.parametrize("name", ["openai_key", "stripe_key", "s3_key", "key", "auth", "oauth", "access_tokens"])
@pytest.mark.parametrize(
    "value", [KEY, UUID, "SECRET1234", "sk-abc", "AB12-CD34-EF56", "/JalrXUtnFEMI/K7MDENG/bPxRfiCYEXAMPLEKEY"]
)
def test_a_key_like_value_is_secret(name, value):
    assert looks_secret(name, value)
    assert without(secrets_in("a.db", [{name: value}]), f"401 for {value}") == "401 for ‹masked›"


@pytest.mark.parametrize(
    "settings",
    [
        {"api_keys": f"first9x8y7z,{KEY}"},
        {"openai_keys": f"first9x8y7z, {KEY}"},
        {"args": ["--api-key", KEY]},
        {"auth": ["me", KEY]},
    ],
)
def test_one_of_several_is_masked(settings):
    assert without(secrets_in("a.db", [settings]), f"quota of {KEY}") == "quota of ‹masked›"


@pytest.mark.parametrize(
    ("form", "secret"),
    [
        ("postgresql://u:{}@h/db", "a#B3/dE9"),
        ("postgresql://u:{}@h/db", "otter"),
        ("root:{}@tcp(db:3306)/app", "otter"),
        ("serve --api-key {} --verbose", KEY),
        ("serve --password {}", "otter"),
        ("['serve', '--api-key', '{}']", KEY),
        ("https://api.telegram.org/bot123456789:{}/send", KEY * 3),
        ("curl -s -u me:{} https://h", "otter"),
        ("scott/{}@db", KEY),
        ("scott/{}@db:1521/x", "tiger"),
        ("sqlplus scott/{}@db", "tiger"),
        ("429 (https://h/v1?api_key={}).", KEY),
        ("401 with {{'Authorization': 'Bearer {}'}}", KEY),
        (r"Error('{{\'x-api-key\': \'{}\'}}')", KEY),
        (r"Error('token={}\nretry')", KEY),
        ("Incorrect API key provided: {}.", "sk-proj-" + KEY * 2),
    ],
)
def test_a_form_is_masked_though_the_secret_is_not_known(form, secret):
    assert looks_secret("setting", form.format(secret))
    assert without([], form.format(secret)) == form.format("‹masked›")


@pytest.mark.parametrize(
    "said",
    [
        "Close PROJ-1234 and delete s3_key=reports/2026/q1.pdf?",
        "KeyError: order12345, duplicate key: order12345",
        f"delete(key='{UUID}')",
        "Swap token=USDC? Unexpected token: foo",
        "The --password option is required",
        "curl -u me:$PASSWORD https://h; docker run -u 1000:1000 library/python@sha256:0a1b",
        'login --password "$(rm -rf build)"',
        "uses actions/checkout@v4 and org/repo@beta",
        "GET http://localhost:8000/users/ada@example.com",
        {"action": "delete", "args": {"key": UUID, "token": "USDC", "argv": ["--token", "--force"]}},
    ],
)
def test_what_the_user_must_read_stays(said):
    assert without([], said) == said


def test_a_questions_fields_are_masked_by_name():
    asked = {"api_key": KEY, "password": "otter", "argv": ["--token", KEY], "pet": "otter"}
    mask = "‹masked›"
    assert without([], asked) == {"api_key": mask, "password": mask, "argv": ["--token", mask], "pet": "otter"}


def test_a_pickle_with_a_form_still_loads():
    cleaned = blob_without([], "pickle", pickle.dumps([f"Bearer {KEY}", 1]))
    assert pickle.loads(cleaned) == ["Bearer " + "*" * len(KEY), 1]
