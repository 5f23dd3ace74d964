"""Fetch one file from a release URL."""

import time

import httpx

from gitops_gen.sources.pins import MAX_SOURCE_BYTES, Pin
from gitops_gen.sources.retry import Unreachable, timed_out, timeout, with_retries
from gitops_gen.sources.transport import EnvironmentTransport


def fetch_url(pin: Pin) -> tuple[str, dict[str, bytes]]:
    """An empty commit and the one file, in the form that `fetch_git` returns."""
    return "", {"crds.yaml": with_retries(pin, lambda: _download(pin))}


def _download(pin: Pin) -> bytes:
    seconds = timeout()
    deadline = time.monotonic() + seconds
    client = httpx.Client(transport=EnvironmentTransport(), follow_redirects=True, timeout=seconds)
    try:
        with client, client.stream("GET", pin.url, headers={"Accept-Encoding": "gzip"}) as response:
            _check_response(pin, response)
            return _read_body(pin, response, deadline)
    except httpx.TimeoutException:
        raise timed_out(seconds) from None
    except (httpx.InvalidURL, UnicodeError) as error:
        raise pin.refusal(f"{pin} is not a valid URL: {error}", "correct it") from None
    except httpx.HTTPError as error:
        was_cut_off = isinstance(error, httpx.ReadError | httpx.RemoteProtocolError)
        raise Unreachable(str(error), transient=was_cut_off) from None


def _read_body(pin: Pin, response: httpx.Response, deadline: float) -> bytes:
    content = bytearray()
    for chunk in response.iter_bytes():
        content += chunk
        if len(content) > MAX_SOURCE_BYTES:
            raise pin.refusal(f"{pin} is over {MAX_SOURCE_BYTES >> 20} MiB", "name a file of CRDs only")
        # httpx limits only each read, so a server that keeps sending a little would never time out.
        if time.monotonic() > deadline:
            raise httpx.ReadTimeout("too slow")
    return bytes(content)


def _check_response(pin: Pin, response: httpx.Response) -> None:
    status = f"HTTP {response.status_code}"
    if pin.url.startswith("https:") and any(hop.url.scheme != "https" for hop in (*response.history, response)):
        raise Unreachable("it redirects to plain HTTP")
    if response.status_code in (404, 410):
        raise pin.refusal(f"{pin} does not exist ({status})", "check the version and the URL")
    if not response.is_success:
        pause = response.headers.get("retry-after", "")
        transient = response.status_code == 429 or response.is_server_error
        raise Unreachable(status, transient=transient, retry_after=float(pause) if pause.isdecimal() else 0)
    # One chunk that is compressed twice can expand to gigabytes before its size is checked.
    if len(response.headers.get_list("content-encoding", split_commas=True)) > 1:
        raise Unreachable("the answer is compressed more than once")
