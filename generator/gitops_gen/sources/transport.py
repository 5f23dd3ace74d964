"""Connect as git and curl would: through the environment's proxies, and trusting the system's certificates.

httpx's own reading of NO_PROXY fails on IPv6 networks and ignores IPv4 ones, and clusters list both there.
"""

import os
import ssl
from contextlib import suppress
from ipaddress import ip_address, ip_network
from urllib.request import getproxies, proxy_bypass

import httpx

from gitops_gen.sources.retry import Unreachable


class EnvironmentTransport(httpx.BaseTransport):
    """Chooses the proxy for each request, as a redirect may lead to another host."""

    def __init__(self) -> None:
        self._opened: list[httpx.HTTPTransport] = []

    def handle_request(self, request: httpx.Request) -> httpx.Response:
        certificates = _trusted_certificates() if request.url.scheme == "https" else False
        try:
            transport = httpx.HTTPTransport(verify=certificates, proxy=_proxy_for(request.url))
        except ImportError:
            hint = "install `httpx[socks]` beside gitops-gen, set HTTPS_PROXY to an HTTP proxy, or extend NO_PROXY"
            raise Unreachable("a SOCKS proxy is set, and SOCKS support is not installed", hint=hint) from None
        except (ValueError, httpx.InvalidURL):
            # The library's message would quote the proxy's URL, which may hold a password.
            hint = f"correct {request.url.scheme.upper()}_PROXY or ALL_PROXY"
            raise Unreachable("the proxy is not an http, https or socks5 URL", hint=hint) from None
        self._opened.append(transport)
        return transport.handle_request(request)

    def close(self) -> None:
        for transport in self._opened:
            transport.close()


def _proxy_for(url: httpx.URL) -> str | None:
    proxies = getproxies()
    proxy = proxies.get(url.scheme) or proxies.get("all")
    if not proxy or proxy_bypass(url.netloc.decode()):
        return None
    if any(_covers(entry.strip(), url.host) for entry in proxies.get("no", "").split(",")):
        return None
    return proxy if "://" in proxy else f"http://{proxy}"


def _covers(no_proxy_entry: str, host: str) -> bool:
    """Whether a NO_PROXY entry covers the host in a way that urllib misses: as a network, or as `*` in a list."""
    with suppress(ValueError):
        return ip_address(host) in ip_network(no_proxy_entry, strict=False)
    return no_proxy_entry == "*"


def _trusted_certificates() -> ssl.SSLContext:
    try:
        context = httpx.create_ssl_context()  # SSL_CERT_FILE or SSL_CERT_DIR if set, else certifi's bundle
    except OSError as error:
        cause = f"cannot load SSL_CERT_FILE ({os.environ.get('SSL_CERT_FILE')}): {error.strerror}"
        raise Unreachable(cause, hint="point it at a file of PEM certificates, or unset it") from None
    if not os.environ.get("SSL_CERT_FILE") and not os.environ.get("SSL_CERT_DIR"):
        context.load_default_certs()
    return context
