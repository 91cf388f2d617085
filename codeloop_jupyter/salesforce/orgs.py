"""Which org a name means, and what kind of org it is."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Literal
from urllib.parse import urlsplit

from ..errors import RefusedError
from . import reads
from .cli import Cli, OrgError, no_default_org, no_such_org
from .report import Report, Table

Kind = Literal["production", "sandbox", "scratch", "unknown"]
_IDENTITY = "SELECT Id, Name, OrganizationType, IsSandbox, TrialExpirationDate FROM Organization"


@dataclass(frozen=True)
class Org:
    username: str
    id: str
    url: str
    aliases: tuple[str, ...]
    is_default: bool
    # What the CLI noted at login, which decides nothing.
    noted_as: str
    # The aliases and usernames of every login to this org.
    all_names: tuple[str, ...] = ()
    kind: Kind = "unknown"
    # The company and edition, or why the kind is unknown.
    detail: str = ""

    @property
    def name(self) -> str:
        return self.aliases[0] if self.aliases else self.username

    @property
    def label(self) -> str:
        return f"{self.name} ({self.kind})"

    def is_among(self, names: Iterable[str]) -> bool:
        own = {
            name.casefold() for name in (*self.all_names, self.id, self.id[:15], self.url, urlsplit(self.url).netloc)
        }
        return any(name.strip().rstrip("/").casefold() in own for name in names)


def logins(cli: Cli) -> list[Org]:
    """Reads the CLI's own files, and contacts no org."""
    found = [
        Org(
            login["username"],
            login.get("orgId") or "",
            (login.get("instanceUrl") or "").rstrip("/"),
            tuple(filter(None, (login.get("alias") or "").split(","))),
            "target-org" in (login.get("configs") or ()),
            "scratch" if login.get("isScratchOrg") else "sandbox" if login.get("isSandbox") else "production",
        )
        for login in cli.local("org list auth")
    ]
    return [
        replace(org, all_names=tuple(name for o in found if o.id == org.id for name in (o.username, *o.aliases)))
        for org in found
    ]


def _chosen(orgs: list[Org], target: str | None) -> Org | None:
    if not target:
        return next((org for org in orgs if org.is_default), None)
    # As in the CLI, an alias comes before a username.
    if org := next((org for org in orgs if target in org.aliases), None):
        return replace(org, aliases=tuple(dict.fromkeys((target, *org.aliases))))
    return next((org for org in orgs if org.username == target), None)


def login(cli: Cli) -> Org:
    if org := _chosen(logins(cli), cli.target):
        return org
    raise no_such_org(cli.target) if cli.target else no_default_org()


def identify(cli: Cli) -> Org:
    """The org, with the kind that it gives itself."""
    org = login(cli)
    try:
        rows = reads.records(cli.at(org.username), _IDENTITY)
    except OrgError as error:
        if error.code in ("expired", "no answer"):
            raise
        return replace(org, detail=str(error))
    if len(rows) != 1 or str(rows[0]["Id"])[:15] != org.id[:15]:
        return replace(org, detail="It did not answer with the id that the CLI has for it.")
    (row,) = rows
    kind: Kind = (
        "production" if row["IsSandbox"] is not True else "scratch" if row["TrialExpirationDate"] else "sandbox"
    )
    return replace(org, kind=kind, detail=f"{row['Name']}, {row['OrganizationType']}")


def confirm(cli: Cli, org: Org) -> None:
    """A username can come to mean another org too: by a new login, or as an alias."""
    now = _chosen(logins(cli), org.username)
    if not now or (now.username, now.id, now.url) != (org.username, org.id, org.url):
        raise RefusedError(f"{org.username} no longer leads to the org on the card, so nothing was sent.")


def red_reason(org: Org, protected: Iterable[str]) -> str:
    """Why a write needs the second confirmation. Empty where it does not."""
    if org.kind == "production":
        return f"{org.name} is a production org."
    if org.kind == "unknown":
        return f"{org.name} has not said that it is a sandbox, so it counts as production. {org.detail}"
    return f"{org.name} is listed in protected_orgs." if org.is_among(protected) else ""


def list_report(cli: Cli, protected: Iterable[str] = ()) -> Report:
    orgs = logins(cli)
    chosen = _chosen(orgs, cli.target)
    rows = [
        (
            ", ".join(o.aliases),
            o.username,
            o.noted_as,
            o.id,
            o.url,
            o.username == (chosen and chosen.username),
            o.is_among(protected),
        )
        for o in orgs
    ]
    table = Table(("alias", "username", "kind", "id", "url", "target", "protected"), rows)
    if not orgs:
        return Report(
            "The Salesforce CLI has no logins. Log in, in a terminal: sf org login web", tables={"orgs": table}
        )
    summary = f"The target is {chosen.name}." if chosen else "No org is the target."
    return Report(f"{summary} Kinds are as the CLI noted them; a write asks the org itself.", tables={"orgs": table})


def display_report(cli: Cli, protected: Iterable[str] = ()) -> Report:
    org = identify(cli)
    facts = {"name": org.name, "username": org.username, "id": org.id, "url": org.url, "kind": org.kind}
    red = red_reason(org, protected)
    notes = (f"Writes need the red confirmation: {red}",) if red else ()
    summary = f"{org.label}: {org.username} at {org.url}, id {org.id}. {org.detail}"
    return Report(summary, facts=facts | {"red_gate": bool(red)}, notes=notes)
