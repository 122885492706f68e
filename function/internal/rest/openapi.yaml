# /openapi.json serves this with the referenced schemas copied in.
openapi: 3.1.0
info:
  title: liveroute
  version: "1"
  summary: Routes that are live when they say so.
security:
  - token: []
paths:
  /:
    post:
      operationId: invoke
      summary: Add a route from plain JSON, or take a CloudEvent.
      description: >-
        Plain JSON is answered as at POST /v1/routes. A CloudEvent, binary or structured, is answered
        with its outcome event in binary mode, which may be a route.failed.
      security:
        - token: []
        - eventToken: []
      parameters:
        - &dryRun {name: dryRun, in: query, schema: {type: boolean}, description: "Answer with a preview, or the refusal, and change nothing."}
      requestBody:
        content:
          application/json:
            schema: {$ref: "../../../events/schema.json#/$defs/Route"}
          application/cloudevents+json:
            schema: {type: object}
      responses:
        "200":
          description: The result for a route that existed, or an event's outcome.
          content:
            application/json:
              schema:
                oneOf:
                  - $ref: "../../../events/schema.json#/$defs/Result"
                  - $ref: "../../../events/schema.json#/$defs/Problem"
                  - $ref: "#/components/schemas/Preview"
        "201": {$ref: "#/components/responses/Created"}
        "204": {description: The event needs no answer.}
        4XX:
          description: A problem, or for an event a route.failed that holds it.
          content: &problemOrEvent
            application/problem+json:
              schema: {$ref: "../../../events/schema.json#/$defs/Problem"}
            application/json:
              schema: {$ref: "../../../events/schema.json#/$defs/Problem"}
        "503":
          description: A passing fault, which a retry may mend. For `func invoke`, a route.failed holds the problem.
          headers:
            Retry-After: {schema: {type: integer}}
          content: *problemOrEvent
  /v1/routes:
    post:
      operationId: addRoute
      summary: Add or replace a route, and answer once every replica of the proxy serves it.
      parameters: [*dryRun]
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: "../../../events/schema.json#/$defs/Route"}
      responses:
        "200":
          description: The route, which existed and is live; or the preview.
          content:
            application/json:
              schema:
                oneOf:
                  - $ref: "../../../events/schema.json#/$defs/Result"
                  - $ref: "#/components/schemas/Preview"
        "201": {$ref: "#/components/responses/Created"}
        4XX: {$ref: "#/components/responses/Refusal"}
        "503": {$ref: "#/components/responses/Fault"}
    get:
      operationId: listRoutes
      summary: List the caller's routes.
      parameters:
        - &id {name: id, in: query, schema: {type: string}}
        - &host {name: host, in: query, schema: {type: string}}
        - &path {name: path, in: query, schema: {type: string}, description: "The path as in a route. If it holds a %25, it must be encoded once more."}
        - &port {name: port, in: query, schema: {type: integer}}
        - &protocol {name: protocol, in: query, schema: {type: string}}
        - &class {name: class, in: query, schema: {type: string}}
        - &namespace {name: namespace, in: query, schema: {type: string}}
        - {name: check, in: query, schema: {type: boolean}, description: "Give each route its state, as a request for that route would. One that there was no time for has none."}
        - {name: limit, in: query, schema: {type: integer, minimum: 1}, description: "Give one page, of at most this many routes."}
        - {name: continue, in: query, schema: {type: string}, description: "What the page before gave, with the same filters."}
      responses:
        "200":
          description: The routes that match every filter given.
          content:
            application/json:
              schema:
                type: object
                additionalProperties: false
                required: [routes]
                properties:
                  routes: {type: array, items: {$ref: "../../../events/schema.json#/$defs/Result"}}
                  warnings: {type: array, items: {type: string}, description: "Records that could not be read and, with check, what else is amiss."}
                  continue: {type: string, description: "Asks for the next page. The last has none."}
        4XX: {$ref: "#/components/responses/Refusal"}
        "503": {$ref: "#/components/responses/Fault"}
    delete:
      operationId: deleteRouteByIdentity
      summary: Delete the route with a path, host or port.
      parameters: [*id, *host, *path, *port, *protocol, *class, *namespace, *dryRun]
      responses: &deleted
        "200":
          description: The preview.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Preview"}
        "204": {description: "No replica serves the route, and its objects are gone. Also if it was absent."}
        4XX: {$ref: "#/components/responses/Refusal"}
        "503": {$ref: "#/components/responses/Fault"}
  /v1/routes/{id}:
    parameters:
      - {name: id, in: path, required: true, schema: {type: string}}
    get:
      operationId: getRoute
      summary: Read a route, with its state as the proxy gives it now.
      responses:
        "200": {$ref: "#/components/responses/Route"}
        4XX: {$ref: "#/components/responses/Refusal"}
        "503": {$ref: "#/components/responses/Fault"}
    delete:
      operationId: deleteRoute
      summary: Delete a route.
      parameters: [*dryRun]
      responses: *deleted
  /v1/batch:
    post:
      operationId: batch
      summary: Add and delete up to 1,000 routes, with one wait for all. Each entry succeeds or fails by itself.
      parameters: [*dryRun]
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              properties:
                add: {type: array, items: {$ref: "../../../events/schema.json#/$defs/Route"}}
                delete: {type: array, items: {$ref: "../../../events/schema.json#/$defs/route.request.delete"}}
                addForHub:
                  description: Routes to add as JupyterHub would, each with its key and entry in configurable-http-proxy's listing.
                  type: array
                  items: {type: object, required: [key, entry], properties: {key: {type: string}, entry: {type: object}}}
      responses:
        "200":
          description: An answer for each entry, in the same place.
          content:
            application/json:
              schema:
                type: object
                additionalProperties: false
                required: [add, delete, addForHub]
                properties:
                  add: &answers {type: array, items: {$ref: "#/components/schemas/Answer"}}
                  delete: *answers
                  addForHub: *answers
        4XX: {$ref: "#/components/responses/Refusal"}
        "503": {$ref: "#/components/responses/Fault"}
  /v1/claims:
    get:
      operationId: listClaims
      summary: List the hosts and ports that the caller holds.
      parameters:
        - {name: class, in: query, schema: {type: string}}
      responses:
        "200":
          description: The claims.
          content:
            application/json:
              schema:
                type: object
                required: [claims]
                properties:
                  claims: {type: array, items: {$ref: "#/components/schemas/Claim"}}
        4XX: {$ref: "#/components/responses/Refusal"}
        "503": {$ref: "#/components/responses/Fault"}
  /v1/claims/{host}:
    parameters:
      - {name: host, in: path, required: true, schema: {type: string}}
      - {name: class, in: query, schema: {type: string}}
    put:
      operationId: reserveHost
      summary: Keep a host for the caller, with or without routes.
      requestBody:
        content:
          application/json:
            schema:
              type: object
              properties:
                class: {type: string}
                depth: {type: integer, minimum: 0, maximum: 12}
      responses: &claim
        "200":
          description: The claim.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Claim"}
        4XX: {$ref: "#/components/responses/Refusal"}
        "503": {$ref: "#/components/responses/Fault"}
    get:
      operationId: getClaim
      summary: Read the caller's claim on a host.
      responses: *claim
    delete:
      operationId: unreserveHost
      summary: End a reservation. The host is free once it has no routes.
      responses:
        "204": {description: The host is not reserved. Also if it was not.}
        4XX: {$ref: "#/components/responses/Refusal"}
        "503": {$ref: "#/components/responses/Fault"}
  /v1/wait:
    post:
      operationId: wait
      summary: Wait until every replica serves an object that someone else wrote, as it is now, or has dropped it.
      requestBody:
        content:
          application/json:
            schema:
              type: object
              required: [kind]
              properties:
                kind: {type: string, description: "IngressRoute, IngressRouteTCP or HTTPRoute, in any of kubectl's spellings."}
                name: {type: string}
                selector: {type: string, description: "A label selector, in place of the name."}
                namespace: {type: string}
                class: {type: string, description: "By default, the tenant's first that writes this kind."}
                for: {type: string, description: "ready, the default, or delete."}
                timeout: {type: string, description: "Such as 10s. The function's own time limit holds too."}
      responses:
        "200":
          description: It has come true.
          content:
            application/json:
              schema:
                type: object
                additionalProperties: false
                required: [objects]
                properties:
                  objects:
                    type: array
                    items:
                      type: object
                      additionalProperties: false
                      required: [kind, namespace, name, replicas]
                      properties:
                        kind: {type: string}
                        namespace: {type: string}
                        name: {type: string}
                        replicas: {type: object, properties: {confirmed: {type: integer}, total: {type: integer}}}
                        warnings: {type: array, items: {type: string}, description: What could not be checked.}
        4XX: {$ref: "#/components/responses/Refusal"}
        "503": {$ref: "#/components/responses/Fault"}
  /v1/sweep:
    post:
      operationId: sweep
      summary: Repair or remove routes that have drifted, and free what is left over.
      parameters:
        - name: Prefer
          in: header
          description: With handling=strict, an incomplete sweep answers 503.
          schema: {type: string}
      responses:
        "200":
          description: What the sweep did, for the caller's tenant or, with the sweep token, for all.
          content:
            application/json:
              schema:
                type: object
                additionalProperties: false
                required: [complete, checked, repaired, removed, orphans, markers, claims]
                properties:
                  complete: {type: boolean, description: "False if a fault or the time limit left anything undone. The next sweep carries on."}
                  checked: {type: integer, description: Routes looked at.}
                  repaired: {type: array, items: {type: string}, description: The ids of routes written again or added.}
                  removed: {type: array, items: {type: string}, description: The ids of routes deleted.}
                  orphans: {type: integer, description: Stray children deleted.}
                  markers: {type: integer, description: Expired markers deleted.}
                  claims: {type: integer, description: Claims freed.}
                  format: {type: integer, description: The stored format that this version brings routes to.}
                  warnings: {type: array, items: {type: string}}
        4XX: {$ref: "#/components/responses/Refusal"}
        "503": {$ref: "#/components/responses/Fault"}
  /v1/doctor:
    post:
      operationId: doctor
      summary: Find what makes the caller's routes fail or crawl, and time a trial route in each class.
      responses:
        "200":
          description: The diagnosis.
          content:
            application/json:
              schema:
                type: object
                required: [findings, canaries]
                properties:
                  findings:
                    type: array
                    items:
                      type: object
                      required: [check, severity, detail, fix]
                      properties:
                        check: {type: string}
                        severity: {enum: [error, warning]}
                        detail: {type: string}
                        fix: {type: string}
                  canaries:
                    type: array
                    items:
                      type: object
                      required: [class, replicas, addMs, changeMs, deleteMs]
                      properties:
                        class: {type: string}
                        confirmedBy: {type: array, items: {type: string}}
                        detail: {type: string, description: Why the class gets no more evidence.}
                        works: {type: array, items: {type: string}, description: The features that were tried on a Gateway and served.}
                      additionalProperties: {type: integer}
                  echo:
                    description: Present if an event went through the broker and came back.
                    type: object
                    properties:
                      ms: {type: integer}
        4XX: {$ref: "#/components/responses/Refusal"}
        "503": {$ref: "#/components/responses/Fault"}
  /metrics:
    get:
      operationId: metrics
      security: []
      responses:
        "200": {description: "This instance's metrics, in Prometheus's text format."}
  /health/readiness:
    get:
      operationId: readiness
      security: []
      responses:
        "200": {description: The function has started.}
  /health/liveness:
    get:
      operationId: liveness
      security: []
      responses:
        "200": {description: The function runs.}
components:
  schemas:
    Preview:
      type: object
      additionalProperties: false
      required: [action, route, objects]
      properties:
        action: {enum: [create, replace, delete, none]}
        route: {$ref: "../../../events/schema.json#/$defs/Result"}
        objects: {type: array, items: {type: object}, description: "The route's objects afterwards, or those that a delete removes."}
    Answer:
      type: object
      additionalProperties: false
      oneOf: [{required: [action, result]}, {required: [problem]}]
      properties:
        action: {enum: [create, replace, delete, none]}
        result: {$ref: "../../../events/schema.json#/$defs/Result"}
        problem: {$ref: "../../../events/schema.json#/$defs/Problem"}
    Claim:
      type: object
      additionalProperties: false
      required: [class, owned, reserved, depth]
      properties:
        class: {type: string}
        host: {type: string}
        port: {type: integer}
        owned: {type: boolean, description: False if the caller holds only paths on another tenant's host.}
        reserved: {type: boolean, description: The claim outlasts its routes.}
        depth: {type: integer, description: "Above 0, paths of this many segments are claimed apart, by any tenant."}
        paths: {type: array, items: {type: string}, description: The caller's own paths at that depth.}
        address: {type: string, description: "The class's IP or name, for DNS."}
  securitySchemes:
    token: {type: http, scheme: bearer}
    eventToken: {type: apiKey, in: query, name: access_token}
  responses:
    Route:
      description: The route.
      content: &result
        application/json:
          schema: {$ref: "../../../events/schema.json#/$defs/Result"}
    Created:
      description: The route, which is new and live.
      headers:
        Location: {required: true, schema: {type: string}}
      content: *result
    Refusal:
      description: The same request would be refused again.
      content: &problem
        application/problem+json:
          schema: {$ref: "../../../events/schema.json#/$defs/Problem"}
    Fault:
      description: A passing fault. What was written stays, and a retry carries on.
      headers:
        Retry-After: {required: true, schema: {type: integer}}
      content: *problem
