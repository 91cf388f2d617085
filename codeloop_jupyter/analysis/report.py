"""What the reports of a review, a log and an impact have in common."""

from abc import abstractmethod
from collections.abc import Sequence

from ..report import Report

MAX_ROWS = 200


class AnalysisReport(Report):
    """A report whose text is not its page: it is a compact list with whole paths, for terminals and models."""

    @property
    @abstractmethod
    def summary(self) -> str:
        """One line."""

    @abstractmethod
    def text(self, limit: int = 50) -> str:
        """With at most `limit` entries in each list."""

    def html(self) -> str:
        return self.page().html()

    def __repr__(self) -> str:
        return self.text()


def shortened(entries: Sequence[str], limit: int) -> list[str]:
    if len(entries) <= limit:
        return list(entries)
    return [*entries[:limit], f"… and {len(entries) - limit:,} more"]


def file_name(path: str) -> str:
    return path.rpartition("/")[2]
