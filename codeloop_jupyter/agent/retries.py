"""When to repeat a request that failed for a passing reason."""

import random

from ..errors import ProviderError, TransientError
from ..events import FrontEnd, Notice

MAX_RETRIES = 4
FIRST_WAIT_SECONDS = 1.0
LONGEST_WAIT_SECONDS = 120


def wait_or_give_up(error: TransientError, earlier_retries: int, front_end: FrontEnd) -> None:
    """Returns once it is time to try again. Stop ends the wait."""
    if earlier_retries >= MAX_RETRIES:
        raise error
    seconds = error.retry_after
    if seconds is None:
        # Spread out, so that kernels that were refused together do not return together.
        seconds = FIRST_WAIT_SECONDS * 2**earlier_retries * random.uniform(0.75, 1)
    elif seconds > LONGEST_WAIT_SECONDS:
        raise ProviderError(f"{error.cause}. It asks for a wait of {seconds / 60:,.0f} minutes.")
    when = f"in {max(seconds, 1):.0f} s ({earlier_retries + 1} of {MAX_RETRIES})"
    front_end.show(Notice(f"{error.cause}. Trying again {when}.", "warning"))
    front_end.stop.wait(seconds)
    front_end.check_stop()
