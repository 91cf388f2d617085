"""Counts a run's tokens, stores them, and stops the run at its budget."""

from dataclasses import dataclass, field

from ...errors import BudgetError, UsageError
from ...messages import Usage
from ...providers import Provider
from ...safety.gate import Gate
from ...safety.store import now
from .prices import dollars, price


def cost(provider: Provider, *requests: Usage) -> float | None:
    """What these requests cost with this model, in US dollars. None where no price is known."""
    prices = [price(provider.name, provider.model, provider.remote_host, usage) for usage in requests]
    if None in prices:
        return None
    return sum((found.dollars for found in prices if found), 0.0)


@dataclass(frozen=True)
class ModelUsage:
    """The tokens of one model in one run."""

    provider: str
    model: str
    requests: int
    # Including those read from and written to the provider's cache.
    input_tokens: int
    output_tokens: int
    cache_read_tokens: int
    cache_write_tokens: int
    # True where the server gave no count for some reply, so that CodeLoop went by its length.
    estimated: bool


@dataclass
class Meter:
    """The requests of one run, by model."""

    gate: Gate
    _requests: dict[Provider, list[Usage]] = field(default_factory=dict)
    _estimated: set[Provider] = field(default_factory=set)
    _tokens: int = 0
    _dollars: float = 0.0

    def providers(self) -> list[Provider]:
        """Those that the run has turned to."""
        return list(self._requests)

    def requests(self, provider: Provider) -> list[Usage]:
        return list(self._requests.get(provider, ()))

    def tokens(self, provider: Provider) -> Usage:
        return sum(self.requests(provider), Usage())

    def by_model(self) -> tuple[ModelUsage, ...]:
        return tuple(
            ModelUsage(p.name, p.model, len(requests), **vars(self.tokens(p)), estimated=p in self._estimated)
            for p, requests in self._requests.items()
            if requests
        )

    def admit(self, provider: Provider) -> None:
        """Called before each request. Raises BudgetError once a budget is spent."""
        self._requests.setdefault(provider, [])
        settings = self.gate.settings
        if settings.token_budget and self._tokens >= settings.token_budget:
            raise BudgetError(f"Used {self._tokens:,} tokens", "token_budget", f"{settings.token_budget:,}")
        if settings.budget and self._dollars >= settings.budget:
            raise BudgetError(f"Spent {dollars(self._dollars)}", "budget", dollars(settings.budget))
        if settings.budget and cost(provider, Usage()) is None:
            raise UsageError(f"No price is known for {provider.model}, so budget cannot be kept. Set token_budget.")

    def record(self, provider: Provider, usage: Usage, *, estimated: bool = False) -> None:
        self._requests.setdefault(provider, []).append(usage)
        self._tokens += usage.input_tokens + usage.output_tokens
        if estimated:
            self._estimated.add(provider)
        if self.gate.settings.budget:  # Otherwise nothing needs the price list, which is slow to import.
            self._dollars += cost(provider, usage) or 0.0
        self.gate.journal.store.insert(
            "usage",
            run=self.gate.run,
            at=now(),
            provider=provider.name,
            model=provider.model,
            host=provider.remote_host,
            estimated=estimated,
            **vars(usage),
        )
