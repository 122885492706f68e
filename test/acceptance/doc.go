// Package acceptance proves liveroute on any cluster with Knative Serving. It installs the
// product as the manual says, in namespaces of its own, and removes them afterwards.
// TestConformance does so for any Gateway, which it leaves as it is.
//
// It runs only with the flag -registry, so that no plain `go test` touches a cluster.
package acceptance
