from tests.storage.databases import db, file, postgres  # noqa: F401
