"""Django's and Alembic's migrations."""
