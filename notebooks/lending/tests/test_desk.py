from datetime import date, timedelta
from unittest import TestCase

from library.books import Book
from library.desk import lend, take_back
from library.members import Member


def balance_after(days_late):
    member = Member("A reader")
    loan = lend(member, Book("Emma", "Jane Austen"), date(2026, 3, 2))
    take_back(member, loan, loan.due + timedelta(days=days_late))
    return member.balance


class DeskTest(TestCase):
    def test_on_time(self):
        self.assertEqual(balance_after(days_late=0), 0)

    def test_two_days_late(self):
        self.assertEqual(balance_after(days_late=2), 50)

    def test_a_year_late(self):
        self.assertEqual(balance_after(days_late=365), 1000)
