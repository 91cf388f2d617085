from dataclasses import dataclass
from datetime import date, timedelta

from .books import Book
from .opening_days import next_open_day

LOAN_DAYS = 21


@dataclass(frozen=True)
class Loan:
    book: Book
    due: date

    def days_late(self, today):
        return max((today - self.due).days, 0)


def start_loan(book, today):
    return Loan(book, next_open_day(today + timedelta(days=LOAN_DAYS)))
