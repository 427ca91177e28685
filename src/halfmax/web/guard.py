"""What every request must pass: this host, this origin, this launch's token, and a limit on its size."""

from secrets import compare_digest

from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.responses import PlainTextResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from halfmax.data.tables import MAX_BYTES

# A file of the largest size that can be read, and the form around it.
MAX_REQUEST = MAX_BYTES + 1_000_000
TOO_LARGE = f"That is more than the limit of {MAX_BYTES // 1_000_000} MB. Split it into several files."
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; connect-src 'self'; "
        "frame-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    ),
    "X-Content-Type-Options": "nosniff",
    # With no-referrer, browsers would send the app's own forms with the origin "null".
    "Referrer-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Cache-Control": "no-store",
}


class Guard:
    def __init__(self, app: ASGIApp, token: str, port: int) -> None:
        self._app, self._token = app, token
        # Browsers leave the usual port out.
        self._hosts = {f"{name}:{port}".removesuffix(":80") for name in ("127.0.0.1", "localhost")}
        # Cookies don't tell ports apart, so two launches need two names.
        self._cookie = f"halfmax-{port}"

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                for name, value in _HEADERS.items():
                    headers.setdefault(name, value)
            await send(message)

        if scope["type"] != "http":
            return
        if answer := self._own_answer(Request(scope)):
            await answer(scope, receive, with_headers)
        elif (body := await _body(receive)) is None:
            await PlainTextResponse(TOO_LARGE, 413)(scope, receive, with_headers)
        else:
            waiting = [body]

            async def replayed() -> Message:
                return waiting.pop() if waiting else await receive()

            await self._app(scope, replayed, with_headers)

    def _own_answer(self, request: Request) -> Response | None:
        """None for a request that may go on."""
        headers, host = request.headers, request.headers.get("host", "")
        if host not in self._hosts:
            return PlainTextResponse("halfmax answers only at the address that it printed.", 403)
        is_foreign = headers.get("sec-fetch-site", "none") not in ("none", "same-origin")
        if headers.get("origin", f"http://{host}") != f"http://{host}":
            return PlainTextResponse("halfmax takes no requests from other pages.", 403)
        offered = request.query_params.get("token")
        if not self._is_token(request.cookies.get(self._cookie, "") if offered is None else offered):
            return PlainTextResponse(
                "Open the whole address that 'halfmax serve' printed. Each launch has its own.", 403
            )
        if offered is not None:
            return self._welcome(is_foreign=is_foreign) if request.method == "GET" else Response(status_code=403)
        if is_foreign:
            return PlainTextResponse("halfmax takes no requests from other pages.", 403)
        length = headers.get("content-length", "")
        return PlainTextResponse(TOO_LARGE, 413) if length.isdecimal() and int(length) > MAX_REQUEST else None

    def _is_token(self, text: str) -> bool:
        return compare_digest(text.encode(errors="replace"), self._token.encode())

    def _welcome(self, *, is_foreign: bool) -> Response:
        """After a link on another page, such as a notebook's terminal, a redirect would come without the cookie."""
        response = PlainTextResponse("", headers={"Refresh": "0; url=/"}) if is_foreign else RedirectResponse("/", 303)
        response.set_cookie(self._cookie, self._token, httponly=True, samesite="strict")
        return response


async def _body(receive: Receive) -> Message | None:
    """All of it as one message, or None once it is too large, whatever length it declared."""
    body = bytearray()
    while (message := await receive())["type"] == "http.request":
        body += message.get("body", b"")
        if len(body) > MAX_REQUEST:
            return None
        if not message.get("more_body"):
            return {"type": "http.request", "body": bytes(body)}
    return message
