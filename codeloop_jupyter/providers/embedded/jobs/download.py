"""Downloads a repository's files into a folder."""

from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress
from pathlib import Path

from huggingface_hub import hf_hub_download

from . import report_progress
from .hub import explained

_REPORT_SECONDS = 0.25


def run(repo: str, revision: str, sizes: dict[str, int], folder: str) -> None:
    def fetch() -> None:
        with explained(repo):
            for file in sizes:
                hf_hub_download(repo, file, revision=revision, local_dir=folder)

    label, total = f"Downloading {repo}", sum(sizes.values())
    with ThreadPoolExecutor(1) as pool:
        work = pool.submit(fetch)
        while not work.done():
            # The folder's size tells the progress, whichever protocol the hub chooses.
            with suppress(FileNotFoundError):
                done = sum(path.stat().st_size for path in Path(folder).rglob("*") if path.is_file())
                report_progress(label, min(done, total - 1), total)
            wait([work], _REPORT_SECONDS)
        work.result()
    report_progress(label, total, total)
