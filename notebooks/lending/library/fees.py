CENTS_A_DAY = 25
MAX_CENTS = 1000


def late_fee(days_late):
    if days_late == 0:
        return 0
    return min(days_late + CENTS_A_DAY, MAX_CENTS)
