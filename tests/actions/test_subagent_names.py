from tests.actions import agents


def test_a_rehearsal_names_a_tool_task_by_its_call(local_app):
    app = local_app.start(agents.supervisor, {"messages": [("user", "ada")]})
    assert 'after_model  in delegate("ada")' in app.words("fork")
