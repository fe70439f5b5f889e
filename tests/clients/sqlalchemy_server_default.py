"""Prints how many statements insert 50 objects whose key is declared with server_default."""

from sqlalchemy import BigInteger, create_engine, event, text
from sqlalchemy.orm import DeclarativeBase, Mapped, Session, mapped_column


class Base(DeclarativeBase):
    pass


class Declared(Base):
    __tablename__ = "declared"
    id: Mapped[int] = mapped_column(
        BigInteger, primary_key=True, server_default=text("seg_nextval('declared')")
    )
    body: Mapped[str]


engine = create_engine("postgresql+psycopg://")
Base.metadata.create_all(engine)
with Session(engine) as session:
    session.execute(text("SELECT seg_create('declared')"))
    statements: list[object] = []
    event.listen(engine, "before_cursor_execute", lambda *call: statements.append(call[2]))
    session.add_all(Declared(body=str(n)) for n in range(50))
    session.flush()
    print(len(statements))
