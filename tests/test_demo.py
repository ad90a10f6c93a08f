from pathlib import Path


def test_the_demo_writes_a_new_file_each_time_and_never_overwrites(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("forge-demo.db").write_text("mine")
    Path("forge").mkdir()
    Path("forge/__init__.py").write_text("raise SystemExit('the user has a forge of their own')")

    assert cli("demo", "--no-open").stdout == "forge-demo-2.db\n"
    statuses = sorted(thread["status"] for thread in cli.json("threads", "forge-demo-2.db"))
    assert statuses == ["done", "done", "done", "done", "failed", "interrupted", "pending"]
    assert "exists" in cli.refusal("demo", "--no-open", "--db", "forge-demo.db")
    assert Path("forge-demo.db").read_text() == "mine"
