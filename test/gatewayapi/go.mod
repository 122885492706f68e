// Pins the Gateway API whose CRDs the tests install, which is newer than the one whose Go types the function uses.
module github.com/liveroute/liveroute/test/gatewayapi

go 1.26.0

require sigs.k8s.io/gateway-api v1.5.1
