"""Bulk API 2.0 writes. `start` and `cancel` are raw writes."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Literal

from ..errors import UsageError
from ..text import byte_size, plural
from . import orgs
from .cli import Cli, checked, scratch
from .polling import Status, poll, resumable
from .report import Report, Table
from .rows import Rows

Operation = Literal["insert", "update", "upsert", "delete"]
MAX_JOB_BYTES = 100_000_000
_DONE = {"insert": "Inserted", "update": "Updated", "upsert": "Upserted", "delete": "Deleted"}


@dataclass(frozen=True)
class BulkJob:
    id: str
    operation: str
    sobject: str
    # JobComplete, Failed or Aborted.
    state: str
    # Why the whole job failed.
    error: str = ""
    successes: Rows = field(default_factory=Rows)
    failures: Rows = field(default_factory=Rows)
    unprocessed: Rows = field(default_factory=Rows)

    @property
    def ok(self) -> bool:
        return self.state == "JobComplete" and not (self.failures or self.unprocessed)


def check_size(rows: Rows) -> None:
    if len(rows.data) > MAX_JOB_BYTES:
        size, limit = byte_size(len(rows.data)), byte_size(MAX_JOB_BYTES)
        raise UsageError(f"The rows take {size}, and a job takes {limit}. `codeloop migrate prepare` splits them.")


def start(cli: Cli, operation: Operation, sobject: str, rows: Rows, external_id: str = "") -> str:
    flags = ["--sobject=" + checked(sobject, "an object's API name"), "--line-ending=LF"]
    if operation != "delete":
        flags.append("--column-delimiter=COMMA")  # Or the CLI guesses it.
    if operation == "upsert":
        flags.append("--external-id=" + checked(external_id, "a field's API name"))
    with scratch() as folder:
        (folder / "rows.csv").write_bytes(rows.data)
        command = f"data {'import' if operation == 'insert' else operation} bulk"
        result = cli.run(command, f"--file={folder / 'rows.csv'}", *flags, seconds=3600, note="Uploading")
    # An upsert and a delete answer in an older form.
    return str(result["jobInfo"]["id"] if "jobInfo" in result else result["jobId"])


def cancel(cli: Cli, job_id: str) -> None:
    with scratch() as folder:
        (folder / "body.json").write_text('{"state": "Aborted"}')
        flags = ("--method=PATCH", "--header=Content-Type:application/json", f"--body=@{folder / 'body.json'}")
        cli.rest(f"jobs/ingest/{job_id}", *flags)


def finish(cli: Cli, job_id: str, sent: Rows | None = None) -> BulkJob:
    job_id = checked(job_id, "a bulk job's id", r"750\w{12}(\w{3})?")
    # The results are fetched in another folder, where the default org may be another.
    cli = cli if cli.target else cli.at(orgs.login(cli).username)

    def look() -> Status:
        job = cli.rest(f"jobs/ingest/{job_id}")
        finished = job["state"] in ("JobComplete", "Failed", "Aborted")
        return Status(finished, job.get("numberRecordsProcessed") or 0, len(sent or ()), "rows", job)

    with resumable(cli, job_id), scratch() as folder:
        job = poll(cli, f"Bulk job {job_id}", look)
        names = (job_id, job["operation"], job["object"], job["state"], job.get("errorMessage") or "")
        if not job.get("numberRecordsProcessed"):
            return BulkJob(*names, unprocessed=sent or Rows())
        files = cli.run("data bulk results", f"--job-id={job_id}", folder=folder, note="Fetching the results")
        successes, failures, unprocessed = (
            Rows((folder / files[name]).read_bytes() if files.get(name) else b"")
            for name in ("successFilePath", "failedFilePath", "unprocessedFilePath")
        )
    return BulkJob(*names, successes, failures, unprocessed)


def job_report(job: BulkJob) -> Report:
    counts = {"succeeded": len(job.successes), "failed": len(job.failures), "not_processed": len(job.unprocessed)}
    summary = f"{_DONE.get(job.operation, job.operation)} {plural(counts['succeeded'], f'{job.sobject} row')}"
    if job.operation == "upsert":
        summary += f" ({sum(row['sf__Created'] == 'true' for row in job.successes):,} new)"
    summary += "".join(f", {counts[n]:,} {n.replace('_', ' ')}" for n in ("failed", "not_processed") if counts[n])
    if job.state != "JobComplete":
        summary += f". The job {'was cancelled' if job.state == 'Aborted' else 'failed'}"
    # After its code, an error may quote a value.
    causes = Counter(row["sf__Error"].partition(":")[0] for row in job.failures)
    tables = {
        "job_error": Table(("code", "message"), [job.error.partition(" : ")[::2]] * bool(job.error), ("message",)),
        "causes": Table(("cause", "rows"), causes.most_common()),
        "failures": job.failures.table(),
        "unprocessed": job.unprocessed.table(),
        "successes": job.successes.table(),
    }
    notes = ("The rows that succeeded stay written.",) if job.successes and not job.ok else ()
    return Report(summary, job.ok, {"job_id": job.id, "state": job.state, **counts}, tables, notes=notes)
