"""`chat:MODEL`: a language model behind any OpenAI-compatible server."""

import dataclasses
import functools
import inspect
import json
import os
from typing import Any
from urllib.parse import urlsplit

import openai
from openai.resources.chat import AsyncCompletions

from cardzoo.agents.custom.text import CutOff, TextAgent, TextSettings
from cardzoo.support.errors import CardzooError, unknown_name

OPENAI_URL = "https://api.openai.com/v1"
# The client retries a failed connection and a busy server: after Retry-After, or else for about 40 s in all.
MAX_RETRIES = 8

_FINISHED = (None, "stop", "eos", "eos_token", "end_turn", "stop_sequence")
_PATIENCE = [field.name for field in dataclasses.fields(TextSettings)]
_SECRET = {"api_key", "extra_headers", "extra_query"}
_OURS = {"self", "model", "messages", "n", "stream", "stream_options"}
_REQUEST = set(inspect.signature(AsyncCompletions.create).parameters) - _SECRET - _OURS


def chat_agent(model: str, settings: dict[str, Any], name: str, seed: int | None) -> TextAgent:
    """`settings` holds `base_url`, a text agent's settings, and those of the request."""
    if not model:
        raise CardzooError("name the model, as in chat:my-model")
    body = settings.get("extra_body", {})
    if not isinstance(body, dict):
        raise CardzooError("extra_body must be a dict")
    if secret := _SECRET.intersection([*settings, *body]):
        raise CardzooError(f"{min(secret)} would be stored with the results: put the key in OPENAI_API_KEY")
    if ours := _OURS.intersection([*settings, *body]):
        raise CardzooError(f"chat:{model} sets {min(ours)} itself")
    known = ["base_url", *_PATIENCE, *sorted(_REQUEST)]
    if unknown := [key for key in settings if key not in known]:
        hint = "A server's own settings go in extra_body={...}"
        raise CardzooError(f"{unknown_name('chat setting', unknown[0], known)}. {hint}")
    request = {key: value for key, value in sorted(settings.items()) if key not in ("base_url", *_PATIENCE)}
    agent = TextAgent(_Chat(model, _address(settings.get("base_url")), request), name, seed)
    return agent.with_settings(**{key: settings[key] for key in _PATIENCE if key in settings})


def _address(given: object) -> str:
    url = os.environ.get("OPENAI_BASE_URL", "").strip() if given is None else str(given)
    if given is None and not url:
        if not _key():
            raise CardzooError("give the server as base_url or OPENAI_BASE_URL, or else set OPENAI_API_KEY")
        return OPENAI_URL
    if "@" in url or "?" in url:
        raise CardzooError("a server's address may hold no password or query: put the key in OPENAI_API_KEY")
    try:
        parts = urlsplit(url)
        is_valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        is_valid = False
    if not is_valid:
        raise CardzooError(f"a server's address looks like http://127.0.0.1:8000/v1, not {url!r:.100}")
    return url.rstrip("/")


@dataclasses.dataclass(frozen=True)
class _Chat:
    """Its fields are the agent's makeup and all that is pickled, so it holds neither key nor client."""

    model: str
    base_url: str
    request: dict[str, Any]

    async def __call__(self, prompt: str) -> str:
        create = _client(os.getpid(), self.base_url, key := _key()).chat.completions.with_raw_response.create
        try:
            sent = await create(
                model=self.model, messages=[{"role": "user", "content": prompt}], **self.request
            )
        except openai.APIError as error:
            trouble = f"{error} {error.__cause__ or ''}"
        else:
            try:
                return _reply(json.loads(sent.content))
            except (ValueError, LookupError, TypeError, AttributeError):
                if sent.content.startswith(b"{") and not sent.content.rstrip().endswith(b"}"):
                    return CutOff()  # by a dropped connection, where the server gave no length
                trouble = f"this is no chat completion: {sent.text}"
        trouble = trouble.replace(key, "[the key]") if key else trouble  # a server may repeat it
        raise CardzooError(f"{self.base_url}: {trouble.strip():.500}")


def _reply(completion: Any) -> str:
    choice = (completion["choices"] or [{}])[0]
    content = (choice.get("message") or {}).get("content") or ""
    if not isinstance(content, str):  # parts, of which some may be thoughts
        parts = ({"text": part} if isinstance(part, str) else part for part in content)
        content = "".join(part.get("text") or "" for part in parts if part.get("type", "text") == "text")
    return content if choice.get("finish_reason") in _FINISHED else CutOff(content)


def _key() -> str:
    return os.environ.get("OPENAI_API_KEY", "").strip()


@functools.cache
def _client(process: int, base_url: str, key: str) -> openai.AsyncOpenAI:
    """The client insists on a key, which a local server ignores. The agent's `timeout` limits a call."""
    timeout = openai.Timeout(None, connect=10)
    return openai.AsyncOpenAI(
        base_url=base_url, api_key=key or "none", max_retries=MAX_RETRIES, timeout=timeout
    )
