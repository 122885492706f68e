"""A JupyterHub Proxy that asks liveroute for routes through a Knative broker."""

from __future__ import annotations

import asyncio
import json
import uuid
from datetime import datetime, timezone
from pathlib import Path
from typing import Any

from jupyterhub.proxy import Proxy
from tornado import httpclient, web
from traitlets import Bool, Float, Int, Unicode

Json = dict[str, Any]
Outcome = tuple[str, Json]  # an event's type and data

# The statuses that a Knative broker retries itself, besides every 5xx.
RETRIED = {404, 408, 409, 429}


class RouteError(RuntimeError):
    """liveroute or the broker refused a request."""


class OutcomeHandler(web.RequestHandler):
    """Takes the events that a Trigger delivers, and wakes whoever waits for them."""

    def initialize(self, waiting: dict[str, asyncio.Future[Outcome]]) -> None:
        self.waiting = waiting

    def post(self) -> None:
        headers = self.request.headers
        try:
            if headers.get("Content-Type", "").startswith("application/cloudevents"):
                event = json.loads(self.request.body)
            else:
                event = {name: headers.get(f"Ce-{name}") for name in ("type", "causationid")}
                event["data"] = json.loads(self.request.body)
            # A request's id is random, so only the broker's subscribers can answer it.
            future = self.waiting.get(event.get("causationid"))
            if future and not future.done():
                future.set_result((event["type"], event["data"]))
        except (ValueError, KeyError, TypeError, AttributeError):
            raise web.HTTPError(400, "not a CloudEvent with JSON data") from None
        self.set_status(202)


class BrokerProxy(Proxy):
    """Sends route.request.* to a broker, and finishes on the matching outcome."""

    should_start = Bool(False)
    broker_url = Unicode(help="Where requests are posted.").tag(config=True)
    broker_token_file = Unicode(help="Holds the token for a broker with OIDC.").tag(config=True)
    api_url = Unicode(help="liveroute's URL, for listing.").tag(config=True)
    api_token = Unicode(help="liveroute's token, for listing.").tag(config=True)
    listen_ip = Unicode("", help="Where the Trigger delivers outcomes.").tag(config=True)
    listen_port = Int(8082, help="Where the Trigger delivers outcomes.").tag(config=True)
    timeout = Float(60, help="Seconds to wait for an outcome.").tag(config=True)
    correlation_id = Unicode("jupyterhub", help="What the Trigger filters on.").tag(config=True)
    error_page = Bool(True, help="Show the Hub's error page for a dead server.").tag(config=True)

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        for name in ("broker_url", "api_url"):
            if not getattr(self, name):
                raise ValueError(f"BrokerProxy.{name} is not set")
        self._waiting: dict[str, asyncio.Future[Outcome]] = {}
        outcomes = web.Application([(r"/", OutcomeHandler, {"waiting": self._waiting})])
        outcomes.listen(self.listen_port, self.listen_ip)

    async def add_route(self, routespec: str, target: str, data: Json) -> None:
        routespec = self.validate_routespec(routespec)
        route = _identity(routespec)
        route |= {"target": target, "data": {"routespec": routespec, "jupyterhub": data}}
        if self.error_page and ("user" in data or "service" in data):
            route["errorPage"] = {"target": self.hub.host, "path": self.hub.base_url + "error/503"}
        await self._request("route.request.add", route)

    async def add_user(self, user: Any, server_name: str = "", *args: Any, **kwargs: Any) -> None:
        starting = user.spawners[server_name].pending == "spawn"
        try:
            await super().add_user(user, server_name, *args, **kwargs)
        except (RouteError, TimeoutError) as error:
            # Otherwise the Hub is checking its routes, and would exit if that is at its start.
            if starting:
                raise
            self.log.error("The server of %s has no route: %s", user.name, error)

    async def delete_route(self, routespec: str) -> None:
        await self._request("route.request.delete", _identity(self.validate_routespec(routespec)))

    async def get_all_routes(self) -> dict[str, Json]:
        response = await httpclient.AsyncHTTPClient().fetch(
            self.api_url.rstrip("/") + "/v1/routes",
            headers={"Authorization": f"Bearer {self.api_token}"},
            request_timeout=self.timeout,
        )
        routes = {}
        for route in json.loads(response.body)["routes"]:
            # The Hub deletes every listed route that it does not know.
            match route.get("data"):
                case {"routespec": str(spec), "jupyterhub": dict(data)}:
                    if last_activity := route["status"].get("lastActivity"):
                        data["last_activity"] = last_activity
                    routes[spec] = {"routespec": spec, "target": route["target"], "data": data}
        return routes

    async def _request(self, event_type: str, data: Json) -> None:
        request_id = uuid.uuid4().hex
        headers = {
            "Content-Type": "application/json",
            "Ce-Specversion": "1.0",
            "Ce-Id": request_id,
            "Ce-Source": "/jupyterhub",
            "Ce-Type": event_type,
            "Ce-Time": datetime.now(timezone.utc).isoformat(),
            "Ce-Correlationid": self.correlation_id,
        }
        # A broker may deliver the outcome before it answers the request.
        outcome = self._waiting[request_id] = asyncio.get_running_loop().create_future()
        sending = asyncio.create_task(self._send(headers, json.dumps(data), outcome))
        try:
            outcome_type, result = await asyncio.wait_for(outcome, self.timeout)
        except asyncio.TimeoutError:
            message = f"no outcome for {event_type} of {data['path']} within {self.timeout:g} s"
            raise TimeoutError(message) from None
        finally:
            sending.cancel()
            del self._waiting[request_id]
        if outcome_type == "route.failed":
            raise RouteError(f"{result.get('reason')}: {result.get('detail')}")

    async def _send(
        self, headers: dict[str, str], body: str, outcome: asyncio.Future[Outcome]
    ) -> None:
        """Posts an event until the broker has it. A repeat does no harm."""
        while not outcome.done():
            try:
                if self.broker_token_file:
                    token = Path(self.broker_token_file).read_text().strip()
                    headers["Authorization"] = f"Bearer {token}"
                await httpclient.AsyncHTTPClient().fetch(
                    self.broker_url, method="POST", headers=headers, body=body
                )
                return
            except (OSError, httpclient.HTTPClientError) as error:
                status = getattr(error, "code", 500)
                if status < 500 and status not in RETRIED and not outcome.done():
                    outcome.set_exception(RouteError(f"the broker refused the request: {error}"))
                self.log.warning("Posting to the broker failed: %s", error)
                await asyncio.sleep(0.5)


def _identity(routespec: str) -> Json:
    host, _, path = routespec.partition("/")
    return {"host": host, "path": "/" + path}
