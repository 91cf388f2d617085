from datetime import timedelta

SUNDAY = 6


def next_open_day(day):
    if day.weekday() == SUNDAY:
        return day + timedelta(days=1)
    return day
