from .fees import late_fee
from .loans import start_loan


def lend(member, book, today):
    if book.is_reference or not member.may_borrow():
        raise ValueError(f"{member.name} cannot borrow {book.title}")
    loan = start_loan(book, today)
    member.loans.append(loan)
    return loan


def take_back(member, loan, today):
    member.loans.remove(loan)
    member.balance += late_fee(loan.days_late(today))
