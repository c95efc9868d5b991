"""A pytest plugin for the second run, on PostgreSQL and Redis: a test with no database would only repeat."""


def pytest_collection_modifyitems(items):
    items[:] = [
        item
        for item in items
        if {"db", "transactional_db", "django_db_setup"} & set(item.fixturenames)
        or item.get_closest_marker("django_db")
    ]
