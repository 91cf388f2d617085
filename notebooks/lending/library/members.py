from dataclasses import dataclass, field

MAX_LOANS = 5


@dataclass
class Member:
    name: str
    loans: list = field(default_factory=list)
    balance: int = 0

    def may_borrow(self):
        return len(self.loans) < MAX_LOANS and self.balance == 0
