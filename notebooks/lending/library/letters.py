def reminder(member, loan):
    return f"Dear {member.name}, {loan.book.title} is due on {loan.due:%d %B}."


def statement(member):
    return f"{member.name} owes {member.balance / 100:.2f}."
