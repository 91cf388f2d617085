"""Loads a model into llama-server, for the parent process alone."""

import os
from typing import Any

import psutil
import xllamacpp  # type: ignore[import-untyped]

_ERRORS_ONLY = 1
_BATCH_TOKENS = 128
_TOKENS_MATCHED = 4
_TOKENS_GUESSED = 11
# A server stops when its last reference goes.
_servers: list[Any] = []


def run(path: str, context: int, key: str, template: str) -> str:
    params = xllamacpp.CommonParams()
    params.model.path = path
    params.n_ctx = context
    params.n_parallel = 1
    params.chat_template = template
    # Progress is reported, and Stop is heard, between batches.
    params.n_batch = params.n_ubatch = _BATCH_TOKENS
    # A model that rewrites code mostly copies it. Guessing from the prompt lets it check several tokens at once.
    params.speculative.types = [xllamacpp.common_speculative_type.COMMON_SPECULATIVE_TYPE_NGRAM_SIMPLE]
    params.speculative.ngram_simple.size_n = _TOKENS_MATCHED
    params.speculative.ngram_simple.size_m = _TOKENS_GUESSED
    params.cpuparams.n_threads = params.cpuparams_batch.n_threads = _cores()
    # The default would keep up to 8 GiB of earlier prompts.
    params.cache_ram_mib = 512
    params.verbosity = _ERRORS_ONLY
    params.warmup = False
    params.hostnames = ["127.0.0.1"]
    params.port = 0
    params.api_keys = [key]
    # The default lets every web page call the server. No page has this origin.
    params.cors_origins = "https://nobody.invalid"
    params.cors_origins_explicit = True
    params.cors_credentials = False
    params.ui = params.endpoint_slots = False
    _servers.append(xllamacpp.Server(params))
    return str(_servers[0].listening_address)


def _cores() -> int:
    physical = psutil.cpu_count(logical=False) or os.cpu_count() or 1
    affinity = getattr(os, "sched_getaffinity", None)
    return min(physical, len(affinity(0))) if affinity else physical
