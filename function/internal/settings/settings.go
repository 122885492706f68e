// Package settings reads the operator's choices, from the environment and an
// optional file, into tenants and classes.
package settings

import (
	"time"

	"github.com/liveroute/liveroute/events"
)

// DefaultName names the one tenant and the one class that the environment describes.
const DefaultName = "default"

// DefaultAudience is what a ServiceAccount's token must be issued for, unless the operator says otherwise.
const DefaultAudience = "liveroute"

// Settings is all that the operator chose.
type Settings struct {
	// Namespace is the function's own.
	Namespace string
	// KnativeService is its name, where Knative runs it.
	KnativeService string
	Timeout        time.Duration
	MaxRequests    int
	Author         events.Author
	// AllowSlowSink lets a request succeed whose event the sink has, but gave no answer to in time.
	AllowSlowSink bool
	// Audience is what a ServiceAccount's token must be issued for.
	Audience string
	// SweepTokens are valid only for a sweep, which then covers all tenants.
	SweepTokens Tokens
	// Claims is set where hosts and ports have to be claimed, which is where there is a file.
	Claims  bool
	Classes map[string]*Class
	Tenants map[string]*Tenant
	// Warnings name the variables that seem to be meant as settings, but are none.
	Warnings []string
}
