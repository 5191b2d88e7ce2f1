from datetime import UTC, datetime, timedelta
from email.utils import format_datetime
from urllib.error import HTTPError, URLError

import httpx
import pytest
import requests

from surefoot import ErrorHandlingConfig, ModelRequestError, classify_error
from surefoot.reliability.errors import Failure, diagnose
from surefoot.reliability.retry import Retries


def http_error(status, text="", **headers):
    response = httpx.Response(status, headers=headers)
    return httpx.HTTPStatusError(text, request=None, response=response)


def caused_by(cause):
    error = RuntimeError("wrapped")
    error.__cause__ = cause
    return error


@pytest.mark.parametrize(
    ("error", "category"),
    [
        (ConnectionResetError(), "transient"),
        (httpx.RemoteProtocolError("cut"), "transient"),
        (requests.ConnectionError(), "transient"),
        (URLError(ConnectionRefusedError()), "transient"),
        (http_error(503), "transient"),
        (HTTPError("u", 502, "bad gateway", {}, None), "transient"),
        (RuntimeError("HTTP 503 from upstream"), "transient"),
        (RuntimeError("503 Service Unavailable"), "transient"),
        (caused_by(ConnectionError()), "transient"),
        (http_error(429), "rate_limit"),
        (RuntimeError("Rate limit exceeded"), "rate_limit"),
        (ModelRequestError("spent", "rate_limit"), "rate_limit"),
        (TimeoutError(), "timeout"),
        (httpx.ConnectTimeout(""), "timeout"),
        (http_error(429, "insufficient_quota"), "permanent"),
        (http_error(401, "timeout"), "permanent"),
        (http_error(501), "permanent"),
        (ValueError("order 503 does not exist"), "permanent"),
        (FileNotFoundError(), "permanent"),
    ],
    ids=repr,
)
def test_errors_are_classified(error, category):
    assert classify_error(error) == category


def test_retry_after_is_read_as_seconds_or_as_a_date():
    def wait(value):
        return diagnose(http_error(429, **{"Retry-After": value})).retry_after

    in_an_hour = format_datetime(datetime.now(UTC) + timedelta(hours=1), usegmt=True)
    assert (wait("7"), wait("-1"), wait("soon")) == (7, 0, None)
    assert wait(in_an_hour) == pytest.approx(3600, abs=300)


@pytest.mark.parametrize(
    ("fields", "failure", "delays"),
    [
        ({}, Failure("transient", ""), [(0, 1), (0, 2), (0, 4)]),
        ({"backoff": "constant", "initial_delay": 2}, Failure("transient", ""), [(0, 2)] * 3),
        ({}, Failure("rate_limit", ""), [(0, 3), (0, 6), (0, 12)]),
        ({}, Failure("rate_limit", "", retry_after=8), [(8, 10)] * 3),
        ({"max_delay": 1.5}, Failure("transient", ""), [(0, 1), (0, 1.5), (0, 1.5)]),
        ({}, Failure("rate_limit", "", retry_after=9999), [(60, 60)] * 3),
    ],
)
def test_each_delay_is_spread_over_its_whole_range(fields, failure, delays):
    calls = [Retries.for_model(ErrorHandlingConfig(**fields)) for _ in range(500)]
    for least, most in delays:
        drawn, margin = [retries.delay_after(failure) for retries in calls], (most - least) / 5
        assert least <= min(drawn) <= least + margin
        assert most - margin <= max(drawn) <= most
    assert calls[0].delay_after(failure) is None
