import json
import pickle
from urllib.parse import quote

import pytest
from langgraph.checkpoint.serde.jsonplus import JsonPlusSerializer
from langgraph.types import Interrupt
from pydantic import BaseModel, SecretStr

from explorer.runner.secrets import secrets_in, without
from explorer.values.decode import decode
from explorer.values.masking import blob_without
from explorer.values.model import ABSENT, Collection, Object, Opaque, Scalar, same
from explorer.values.secrets import looks_secret, masked

KEY = "Zq7x" * 6


def hide(text, **settings):
    return without(secrets_in("a.db", [settings]), text)


@pytest.mark.parametrize(
    "form",
    [
        "postgresql://me:{}@h/db",
        "redis://:{}@h",
        "postgresql://h/db?user=u&password={}&sslmode=require",
        "host=db user=a password={}",
        "host=db password = '{}' user=a",
        "Server=x;Uid=a;Pwd={};",
        "Server=x;PWD={{{}}};Uid=a",
        "AccountName=a;AccountKey={};EndpointSuffix=x",
        "https://h/mcp?api_key={}",
        "https://h/v1?alt=json&key={}",
        "https://h/blob?sv=2024&sig={}",
        "https://h/o?X-Amz-Signature={}",
        "https://{}@github.com/a/b",
        "https://hooks.slack.com/services/{}",
        '{{"Authorization": "Bearer {}"}}',
        "{{'headers': {{'x-api-key': '{}'}}}}",
        "X-Api-Key: {}",
        "Bearer {}",
        "Basic {}",
        "serve --token={}",
        "-----BEGIN PRIVATE KEY-----{}-----END PRIVATE KEY-----",
    ],
)
def test_a_credential_is_seen_under_any_name_and_masked_alone(form):
    assert looks_secret("setting", form.format(KEY))
    assert hide(f"401 for {KEY}.", setting=form.format(KEY)) == "401 for ‹masked›."


@pytest.mark.parametrize(
    "start", ["sk-proj-", "sk-ant-api03-", "ghp_", "xoxb-", "AIza", "lsv2_pt_", "eyJhbGciOiJ9.eyJzdWIi."]
)
def test_a_key_is_known_by_its_issuers_prefix(start):
    assert looks_secret("provider", start + KEY)


@pytest.mark.parametrize(
    "text",
    [
        "gpt-4o-2024-08-06",
        "postgresql://app_reader_2024_eu1@db:5432/agents?sslmode=require",
        "git@github.com:a/b.git",
        "https://example.com:8443/@ada?sort_key=created_at&max_tokens=100",
        "sk-learn-is-a-python-library",
        "risk-assessment-2024-Q1-final",
        "Basic understanding of the password: never share it. Use sorted(key=len).",
        "https://h/v1?api_key={api_key}",
        '{"token_type": "bearer", "author": "ada"}',
        "0f8fad5b-d9cb-469f-a165-70867728950e",
    ],
)
def test_an_ordinary_setting_is_no_secret(text):
    assert not looks_secret("setting", text)


@pytest.mark.parametrize(
    "settings",
    [
        {"OPENAI_API_KEY": "test"},
        {"OPENAI_API_KEY": "ollama"},
        {"DB_PASSWORD": "pass"},
        {"DB_PASSWORD": "tests"},
        {"DB_PASSWORD": "essage"},
        {"DATABASE_URL": "postgresql://postgres:postgres@h/db"},
        {"output_key": "messages", "auth": "ollama", "token_type": "messages"},
        {"cache_key": "ticket-1042", "MAX_TOKEN": "4096", "USE_TOKEN": "true"},
    ],
)
def test_ordinary_words_stay(settings):
    text = "run_tests: 1 test did not pass, in postgres and ollama, with 4096 messages of ticket-1042, true"
    assert hide(text, **settings) == text


def test_a_password_that_is_a_word_is_masked_where_it_stands_alone():
    assert hide(r"no: otter, 'a\notter', p%3Dotter; spotter", password="otter") == (
        r"no: ‹masked›, 'a\n‹masked›', p%3D‹masked›; spotter"
    )
    url = "postgresql://postgres:postgres@h/postgres"
    assert without(secrets_in(url, []), url) == "postgresql://postgres:‹masked›@h/postgres"


@pytest.mark.parametrize("spell", [str, repr, json.dumps, quote, lambda text: repr(ValueError(f'"{text}"'))])
def test_a_secret_is_masked_however_it_is_escaped(spell):
    password = "é'Xy9 \\/+Xy9"
    assert "Xy9" not in hide(spell(password), password=password)


def test_any_decoded_value_keeps_its_shape():
    def value(text):
        fields = {"set": Collection("builtins.set", [text]), "url": Scalar("Url", text), text: text.encode()}
        return [Object("app.Call", fields), Opaque("pickled"), ABSENT, None, 1.5, (text,)]

    given = value(KEY)
    assert same(without([KEY], given), value("‹masked›"))
    assert same(given, value(KEY))


class Call(BaseModel):
    url: str
    key: SecretStr


def test_a_blob_still_loads():
    serde = JsonPlusSerializer()
    wire, data = serde.dumps_typed([Interrupt({1: Call(url=f"?k={KEY}", key=KEY)}, id="7")])
    cleaned = blob_without([KEY], wire, data)
    assert KEY.encode() not in cleaned
    [asked] = decode(wire, cleaned)
    assert (asked["id"], asked["value"][1]["url"], asked["value"][1].type) == ("7", "?k=‹masked›", f"{__name__}.Call")
    assert blob_without(["absent"], wire, data) is data
    assert json.loads(blob_without([KEY], "json", json.dumps([KEY]).encode())) == ["‹masked›"]
    assert pickle.loads(blob_without([KEY], "pickle", pickle.dumps([KEY]))) == ["*" * len(KEY)]


def test_metadata_keeps_langgraphs_own_entries_and_hides_a_repeated_secret():
    own = {"source": "loop", "parents": {"auth:1": "id"}, "counters_since_delta_snapshot": {"auth": [1, 2]}}
    hidden = masked({**own, "api_key": KEY, "endpoint": f"https://h/{KEY}/v1", "mirrors": ["a://u:pw@h", "a://h"]})
    label = Opaque("masked")
    assert hidden == {**own, "api_key": label, "endpoint": label, "mirrors": [label, "a://h"]}
