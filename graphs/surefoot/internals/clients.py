"""The private methods of LangChain's model clients, behind hooks with names of our own."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from copy import copy
from typing import Any, TypeVar

from langchain.chat_models.base import _ConfigurableModel
from langchain_core.messages import BaseMessage
from langchain_core.outputs import ChatGenerationChunk, ChatResult

T = TypeVar("T")

_WHILE_READING = "This was raised while the client was reading the provider's reply."
_EMPTY_STREAM = ("No generations found in stream.", "No generation chunks were returned")


class ClientHooks:
    """Put it first among a client class's bases. A hook runs only if that client has its method."""

    def on_copy(self) -> None:
        """Change the fields of our copy of the caller's client."""

    def amend_payload(self, messages: list[BaseMessage], payload: dict[str, Any]) -> None:
        """Change the body of the request that the client has made of `messages`."""

    def read_response(self, response: Any, read: Callable[[], ChatResult]) -> ChatResult:
        """Wrap the client's reading of a response that was not streamed."""
        return read()

    def read_chunk(self, chunk: dict[str, Any], generation: ChatGenerationChunk) -> None:
        """Add to what the client has made of one chunk of a stream."""

    def _get_request_payload(self: Any, input_: Any, **options: Any) -> dict[str, Any]:
        messages = self._convert_input(input_).to_messages()
        payload: dict[str, Any] = _client(self)._get_request_payload(messages, **options)
        self.amend_payload(messages, payload)
        return payload

    def _create_chat_result(self, response: Any, *args: Any, **kwargs: Any) -> ChatResult:
        read = _client(self)._create_chat_result
        with _reading():
            return self.read_response(response, lambda: read(response, *args, **kwargs))

    def _convert_chunk_to_generation_chunk(self, chunk: Any, *args: Any, **kwargs: Any) -> Any:
        with _reading():
            generation = _client(self)._convert_chunk_to_generation_chunk(chunk, *args, **kwargs)
            if generation is not None:
                self.read_chunk(chunk, generation)
            return generation


class BedrockCaching(ClientHooks):
    """Bedrock's client takes `cache_control` only with each call, so this gives it a default."""

    def _apply_cache_points(self, cache_control: Any, *request: Any) -> None:
        _client(self)._apply_cache_points(cache_control or {"type": "ephemeral"}, *request)


def anthropic_without_retries(client: Any) -> None:
    for name in ("_client", "_async_client"):
        vars(client)[name] = getattr(client, name).with_options(max_retries=0)
    if "stream_chunk_timeout" not in client.model_fields_set:
        client.stream_chunk_timeout = None  # it would cut our longer deadlines short


def bedrock_without_retries(client: Any) -> None:
    """botocore fixes a client's retries when it is made, and a new one could lose credentials."""
    twin = object.__new__(type(client.client))
    vars(twin).update(vars(client.client))
    if hasattr(twin, "_endpoint"):
        twin._endpoint = copy(twin._endpoint)
        twin._endpoint._needs_retry = lambda *args, **kwargs: False
        client.client = twin


def ollama_url(client: Any) -> object:
    return client._client._client.base_url


def uses_responses_api(client: Any, options: dict[str, Any]) -> bool:
    return bool(client._use_responses_api({**client.model_kwargs, **options}))


def reads_responses(client: object) -> bool:
    """Whether it is one of the clients for which `read_response` runs."""
    return hasattr(type(client), "_create_chat_result")


def raised_while_reading(error: BaseException) -> bool:
    return _WHILE_READING in getattr(error, "__notes__", ()) or str(error) in _EMPTY_STREAM


def change_when_configured(model: T, change: Callable[[Any], Any]) -> T:
    """A model with `configurable_fields` makes a client for each call. `change` gets that one."""
    if not isinstance(model, _ConfigurableModel):
        return model
    twin: Any = object.__new__(type(model))
    vars(twin).update(vars(model), _model=lambda config=None: change(model._model(config)))
    return twin  # type: ignore[no-any-return]


def _client(hooked: ClientHooks) -> Any:
    return super(ClientHooks, hooked)


@contextmanager
def _reading() -> Iterator[None]:
    try:
        yield
    except Exception as error:
        error.add_note(_WHILE_READING)
        raise
