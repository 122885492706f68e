// Pins the Gateway API whose CRDs the tests install, for the HTTPRoutes of neighbours.
module github.com/liveroute/liveroute/test/gatewayapi

go 1.26.0

require sigs.k8s.io/gateway-api v1.5.1
