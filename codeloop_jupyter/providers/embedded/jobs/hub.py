"""Hugging Face's failures, each as one line with the cure."""

from collections.abc import Iterator
from contextlib import contextmanager

from huggingface_hub import errors

from ....errors import ProviderError
from ....text import one_line
from ..library import ALTERNATIVES


@contextmanager
def explained(repo: str) -> Iterator[None]:
    try:
        yield
    except ProviderError:
        raise
    except errors.GatedRepoError:
        raise ProviderError(f"{repo} is gated. Accept its terms on Hugging Face, and set HF_TOKEN.") from None
    except (errors.RepositoryNotFoundError, errors.HFValidationError):
        raise ProviderError(
            f"Hugging Face has no model named {repo}. Check the name, or set HF_TOKEN if it is private."
        ) from None
    except errors.HfHubHTTPError as error:
        raise ProviderError(
            f"Hugging Face refused {repo} (HTTP {error.response.status_code}). "
            f"Name another model or a .gguf file with --model, {ALTERNATIVES}."
        ) from None
    # Each HTTP library that the hub may sit on has its own exceptions.
    except Exception as error:
        raise ProviderError(
            f"{repo} could not be fetched from Hugging Face ({one_line(str(error), 120)}). "
            f"Check your network, give --model a .gguf file, {ALTERNATIVES}."
        ) from None
