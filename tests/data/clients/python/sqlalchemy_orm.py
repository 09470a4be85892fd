"""SQLAlchemy's ORM over asyncpg, which flushes in a greenlet and commits in a task of its own."""

import asyncio

from sqlalchemy import Column, Integer
from sqlalchemy.ext.asyncio import AsyncSession, create_async_engine
from sqlalchemy.orm import Session, declarative_base, sessionmaker

Base = declarative_base()


class Account(Base):  # type: ignore[misc, valid-type]
    __tablename__ = "accounts"
    id = Column(Integer, primary_key=True)
    balance = Column(Integer)


def debit(session: Session, payer: int) -> None:
    session.get(Account, payer).balance -= 10
    session.flush()  # in the cycle


async def main() -> None:
    engine = create_async_engine("postgresql+asyncpg://")
    sessions = sessionmaker(engine, class_=AsyncSession)
    async with engine.begin() as connection:
        await connection.run_sync(Base.metadata.create_all)
        await connection.exec_driver_sql("INSERT INTO accounts VALUES (1, 100), (2, 100)")

    for payer, payee in [(1, 2), (2, 1)]:
        async with sessions.begin() as session:  # in the cycle
            await session.run_sync(debit, payer)
            account = await session.get(Account, payee)
            account.balance += 10
    await engine.dispose()


asyncio.run(main())
