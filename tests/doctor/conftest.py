from tests.actions.conftest import app, local_app, make_app, warm_workers  # noqa: F401
