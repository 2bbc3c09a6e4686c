"""audit.sqlite: verdicts and runs, the part of an audit that cannot be rebuilt."""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path

import sqlalchemy as sa
from filelock import FileLock

from bystander.blobs import is_damage
from bystander.errors import BystanderError

REVISIONS = ("0001",)
BUSY_SECONDS = 60

metadata = sa.MetaData()

verdicts = sa.Table(
    "verdicts",
    metadata,
    sa.Column("id", sa.Integer, primary_key=True),
    sa.Column("kind", sa.Text, nullable=False),
    sa.Column("subject", sa.Text, nullable=False),
    sa.Column("details", sa.JSON(none_as_null=True)),
    sa.Column("verdict", sa.Text),
    sa.Column("author", sa.Text, nullable=False),
    sa.Column("note", sa.Text, nullable=False),
    sa.Column("time", sa.Text, nullable=False),
)

runs = sa.Table(
    "runs",
    metadata,
    sa.Column("id", sa.Integer, primary_key=True),
    sa.Column("kind", sa.Text, nullable=False),
    sa.Column("options", sa.JSON, nullable=False),
    sa.Column("on_worker", sa.Boolean, nullable=False),
    sa.Column("state", sa.Text, nullable=False),
    sa.Column("cancel_requested", sa.Boolean, nullable=False),
    sa.Column("stage", sa.Text),
    sa.Column("done", sa.Integer),
    sa.Column("total", sa.Integer),
    sa.Column("seconds_left", sa.Float),
    sa.Column("error", sa.Text),
    sa.Column("created", sa.Text, nullable=False),
    sa.Column("finished", sa.Text),
)


class DamagedDatabase(BystanderError):
    def __init__(self, path: Path) -> None:
        super().__init__(
            f"{path} is damaged, and would give only some of your verdicts. Where {path.name}.jsonl lies beside it, "
            "opening the audit again recovers them. Otherwise restore it from a backup; or move it away, and import "
            "a verdict file with `bystander verdicts --import`."
        )


class Database:
    def __init__(self, path: Path) -> None:
        self.path = path
        # No pool, and no implicit transactions: every use opens the file afresh and says when it writes.
        self._engine = sa.create_engine(
            sa.URL.create("sqlite", database=str(path)),
            poolclass=sa.NullPool,
            connect_args={"timeout": BUSY_SECONDS, "isolation_level": None},
        )
        self._lock = FileLock(path.with_suffix(".lock"))
        self._page_bytes = 0
        if path.exists():
            self.require_whole()
        if not path.exists() or self._revision() != REVISIONS[-1]:
            self._migrate()
        with self.reading() as connection:
            self._page_bytes = connection.scalar(sa.text("PRAGMA page_size"))

    @contextmanager
    def reading(self) -> Iterator[sa.Connection]:
        try:
            # A server keeps it open for days, and it may be cut short meanwhile.
            if self._page_bytes and self.path.exists() and self.path.stat().st_size % self._page_bytes:
                raise DamagedDatabase(self.path)
            with self._engine.begin() as connection:
                yield connection
        except sa.exc.DatabaseError as error:
            if is_damage(error.orig):
                raise DamagedDatabase(self.path) from error
            raise BystanderError(
                f"Cannot use {self.path}: {error.orig}. Check that its folder is writable and its disk "
                "has room. It holds your verdicts, so do not delete it."
            ) from error

    @contextmanager
    def writing(self) -> Iterator[sa.Connection]:
        with self.reading() as connection:
            connection.exec_driver_sql("BEGIN IMMEDIATE")
            yield connection

    def require_whole(self) -> None:
        """SQLite reads a file that was cut short as if it had fewer rows, and an empty one as new."""
        # It is also empty while another process makes it.
        with self._lock if not self.path.stat().st_size else nullcontext(), self.reading() as connection:
            is_sound = connection.scalar(sa.text("PRAGMA quick_check(1)")) == "ok"
            size = self.path.stat().st_size
            if not (is_sound and size) or size % connection.scalar(sa.text("PRAGMA page_size")):
                raise DamagedDatabase(self.path)

    def _revision(self) -> str | None:
        with self.reading() as connection:
            if not sa.inspect(connection).has_table("alembic_version"):
                return None
            revision = connection.scalar(sa.text("SELECT version_num FROM alembic_version"))
        if revision not in REVISIONS:
            raise BystanderError(f"{self.path} was written by a newer Bystander. Upgrade to open it.")
        return revision

    def _migrate(self) -> None:
        from alembic import command
        from alembic.config import Config

        config = Config()
        config.set_main_option("script_location", str(Path(__file__).with_name("migrations")).replace("%", "%%"))
        # Alembic keeps its context in a global, so threads must take turns as well as processes.
        with self._lock, self.writing() as connection:
            config.attributes["connection"] = connection
            command.upgrade(config, "head")
