package kube

import (
	"strconv"

	"github.com/liveroute/liveroute/events/route"
)

// ClaimKey names a host or a TCP port of a class. With neither, it stands for
// the class's routes that have no host.
type ClaimKey struct {
	Class string `json:"class"`
	Host  string `json:"host,omitempty"`
	Port  int    `json:"port,omitempty"`
}

// ClaimOf returns what a route occupies.
func ClaimOf(id route.Identity) ClaimKey {
	return ClaimKey{Class: id.Class, Host: id.Host, Port: id.Port}
}

func (k ClaimKey) hash() string { return digest(k.Class, k.Host, strconv.Itoa(k.Port)) }
