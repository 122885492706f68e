package record

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/liveroute/liveroute/events/route"
	"github.com/liveroute/liveroute/kube"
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

func (k ClaimKey) hash() string { return kube.Digest(k.Class, k.Host, strconv.Itoa(k.Port)) }

func (k ClaimKey) String() string {
	if k.Port != 0 {
		return "port " + strconv.Itoa(k.Port)
	}
	return "host " + cmp.Or(k.Host, `""`)
}

// Taken returns the refusal for a path of it, which may be empty. It never names the other tenant.
func (k ClaimKey) Taken(path string) error {
	what := k.String()
	if len(path) > 1 {
		what = "path " + path + " on " + what
	}
	return route.Conflict.Errorf("%s belongs to another tenant in class %s", what, k.Class)
}

// Claim says whose a host or port is. All who share a host share one Claim, so
// that one compare-and-swap settles any race for it.
//
// It does not list routes, which say for themselves what they occupy. The route
// that takes it holds a ticket until it is written, so that the claim cannot be
// freed under it.
type Claim struct {
	ClaimKey
	Format   int    `json:"format"`
	Tenant   string `json:"tenant"` // empty while it is free
	Reserved bool   `json:"reserved,omitempty"`
	Depth    int    `json:"depth,omitempty"`
	// Paths holds the tenant of each path at Depth.
	Paths   map[string]string `json:"paths,omitempty"`
	Tickets map[string]Ticket `json:"tickets,omitempty"`
	// Namespaces are where its routes are, which the settings may stop saying. One may be a pattern.
	Namespaces []string `json:"namespaces,omitempty"`

	stored *corev1.ConfigMap // nil until the claim exists
}

// Ticket stands for a route whose record may not exist yet.
type Ticket struct {
	Tenant    string `json:"tenant"`
	ID        string `json:"id"`
	Namespace string `json:"namespace"`
	Path      string `json:"path,omitempty"`
	// Expires is past the time at which its writer could still succeed.
	Expires time.Time `json:"expires"`
}

// Part returns the path under which a route's is claimed, or nothing if it needs the host itself.
func (c *Claim) Part(path string) string {
	segments := route.Segments(path)
	if c.Depth == 0 || len(segments) < c.Depth {
		return ""
	}
	return "/" + strings.Join(segments[:c.Depth], "/")
}

// Holder returns the tenant that has what a route's path needs, or nothing.
func (c *Claim) Holder(path string) string {
	if part := c.Part(path); part != "" {
		return c.Paths[part]
	}
	return c.Tenant
}

// Involves reports whether a tenant holds the claim or a path of it.
func (c *Claim) Involves(tenant string) bool { return c.Tenant == tenant || len(c.PathsOf(tenant)) > 0 }

// PathsOf returns the paths that a tenant holds.
func (c *Claim) PathsOf(tenant string) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(c.Paths)), func(path string) bool { return c.Paths[path] != tenant })
}

// Take gives a ticket's tenant what its route needs, and returns the ticket's name.
func (c *Claim) Take(t Ticket) (string, error) {
	if holder := c.Holder(t.Path); holder != "" && holder != t.Tenant {
		return "", c.Taken(c.Part(t.Path))
	}
	if c.Depth > 0 && route.ProtocolOf(t.ID) != route.HTTP {
		return "", route.Conflict.Errorf("%s is open to others by path, and a passthrough route would take all of it", c)
	}
	for _, other := range c.Tickets {
		if other.ID == t.ID && other.Namespace != t.Namespace {
			return "", route.Conflict.Errorf("this route is being added in namespace %s, and can be in only one", other.Namespace)
		}
	}
	name := nonce(10)
	c.Tickets[name] = t
	c.hold(t)
	return name, nil
}

func (c *Claim) hold(t Ticket) {
	if part := c.Part(t.Path); part != "" {
		c.Paths[part] = t.Tenant
	}
	c.Tenant = cmp.Or(c.Tenant, t.Tenant)
	if i, known := slices.BinarySearch(c.Namespaces, t.Namespace); !known {
		c.Namespaces = slices.Insert(c.Namespaces, i, t.Namespace)
	}
}

// uses returns the live tickets, and the given records as tickets too.
func (c *Claim) uses(records []*Record) []Ticket {
	maps.DeleteFunc(c.Tickets, func(_ string, t Ticket) bool { return time.Now().After(t.Expires) })
	var uses []Ticket
	for _, r := range records {
		if r.Active != nil {
			uses = append(uses, Ticket{Tenant: r.Tenant, ID: r.ID, Namespace: r.Namespace, Path: r.Active.Route.Path})
		}
	}
	return slices.AppendSeq(uses, maps.Values(c.Tickets))
}

// Settle frees what no ticket and none of the claim's records needs, and adopts
// records from before there were claims. They must have been read after the claim.
func (c *Claim) Settle(records []*Record) {
	uses := c.uses(records)
	if len(uses) == 0 && !c.Reserved {
		c.Tenant, c.Depth = "", 0
	}
	clear(c.Paths)
	c.Namespaces = nil
	for _, use := range uses {
		c.hold(use)
	}
}

// Reserve keeps a settled claim for a tenant, open at a depth.
func (c *Claim) Reserve(tenant string, depth int, records []*Record) error {
	if c.Tenant != "" && c.Tenant != tenant {
		return c.Taken("")
	}
	for _, use := range c.uses(records) {
		if depth != c.Depth && use.Tenant != tenant {
			return route.Conflict.Errorf("the depth of %s cannot change while other tenants have routes on it", c)
		}
		if depth > 0 && route.ProtocolOf(use.ID) != route.HTTP {
			return route.Conflict.Errorf("%s cannot be opened by path while it has a passthrough route", c)
		}
	}
	c.Tenant, c.Reserved, c.Depth = tenant, true, depth
	c.Settle(records)
	return nil
}
