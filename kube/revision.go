package kube

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/liveroute/liveroute/events/route"
	"github.com/liveroute/liveroute/internal/trial"
	"github.com/liveroute/liveroute/kube/traefik"
)

// Revision is one version of a route, with its targets resolved and its
// children named.
//
// Children are never edited. Their names are random, enter the record before
// the children exist, and never return once they have left it. So a slow
// writer cannot touch what a newer one relies on.
type Revision struct {
	ID     string       `json:"id"`
	Route  route.Route  `json:"route"`
	Origin route.Origin `json:"origin"`
	// Output is the API that it is written for.
	Output Output `json:"output,omitempty"`
	// Source is what the front door knows the route by.
	Source    string                 `json:"source,omitempty"`
	Owner     *metav1.OwnerReference `json:"owner,omitempty"`
	Dialect   traefik.Dialect        `json:"dialect,omitempty"`
	Backends  []Backend              `json:"backends"`
	ErrorPage *Backend               `json:"errorPage,omitempty"`
	// Middlewares ends the names of the revision's Middlewares.
	Middlewares string `json:"middlewares,omitempty"`
	// EntryPointTLS is what the class's entry points set up themselves, if anything.
	EntryPointTLS *traefik.EntryPointTLS `json:"entryPointTLS,omitempty"`
	// Kit is what its objects hold so that a request can tell that it met them.
	Kit trial.Kit `json:"kit,omitempty"`
	// Priority, if set, replaces the usual one for its host and path.
	Priority int `json:"priority,omitempty"`
	// Except are matchers for the hosts that it leaves to other people's routers.
	Except []string `json:"except,omitempty"`
	// Unranked is set, in format 3, if the two above were chosen without a look at other people's routers.
	Unranked bool `json:"unranked,omitempty"`
	// Hostname, if set, is the one host that a route without any takes on a Gateway.
	Hostname string `json:"hostname,omitempty"`
	// Vetted is set once it has been found to harm no neighbour, under the settings that VettedFor is a digest of.
	Vetted    bool   `json:"vetted,omitempty"`
	VettedFor string `json:"vettedFor,omitempty"`
	// Only, if set, are the entry points or listeners that it keeps to.
	Only []string `json:"only,omitempty"`
	// Harm, if set, is why a sweep has withdrawn it from all but those.
	Harm string `json:"harm,omitempty"`
	// Landing is the route's index. Without it, the redirect there drops a request's query, as in format 1.
	Landing string `json:"landing,omitempty"`
	// ClassField names the ingress class in the field ingressClassName, in place of the deprecated annotation.
	ClassField bool `json:"classField,omitempty"`
	// Passes503 leaves a 503 to the client, where the error page would otherwise replace it.
	Passes503 bool `json:"passes503,omitempty"`

	// DataDigest stands for the route's data where Abridge has dropped that. Such a revision cannot be written.
	DataDigest string `json:"-"`
}

// Backend is a resolved destination: a Service of the namespace, or else a
// pod, IP, other name or selector, for which liveroute writes a Service.
type Backend struct {
	// Suffix ends the names of the backend's children.
	Suffix   string            `json:"suffix,omitempty"`
	Service  string            `json:"service,omitempty"`
	IP       string            `json:"ip,omitempty"`
	External string            `json:"external,omitempty"`
	Selector map[string]string `json:"selector,omitempty"`
	Port     int               `json:"port"`
	// PortName is set where the Service has another protocol's port of that number, which Traefik would take.
	PortName string `json:"portName,omitempty"`
	Scheme   string `json:"scheme,omitempty"`
	Path     string `json:"path,omitempty"`
	// ClusterIP has Traefik dial the Service's own address, which needs no endpoints.
	ClusterIP bool `json:"clusterIP,omitempty"`
	// ClusterIPOf is set if IP is that of a Service in another namespace, and names it as namespace/name.
	ClusterIPOf string `json:"clusterIPOf,omitempty"`
	// SharesService is set for an error page that is a second port of the one backend's Service.
	SharesService bool `json:"sharesService,omitempty"`
	// ClientCertificate is the Secret that an https backend is shown.
	ClientCertificate string `json:"clientCertificate,omitempty"`
	// CA is the Secret that verifies an https backend's certificate, for ServerName.
	CA         string `json:"ca,omitempty"`
	ServerName string `json:"serverName,omitempty"`
	// RootCAs names CA in the field of that name, in place of the deprecated rootCAsSecrets.
	RootCAs bool `json:"rootCAs,omitempty"`
	Weight  int  `json:"weight,omitempty"`
	// Pod is the one that its Service selects. Before format 4, it is the one that held IP.
	Pod *Pod `json:"pod,omitempty"`
	// PodIP is the address that Pod had when it was chosen. Nothing is sent there on the strength of that.
	PodIP string `json:"podIP,omitempty"`
	// FollowsPod is set, in format 3, if the target names Pod and not its address.
	FollowsPod bool `json:"followsPod,omitempty"`
}

// Pod names one pod, and no later one of its name.
type Pod struct {
	Name string    `json:"name"`
	UID  types.UID `json:"uid"`
}

func nonce(length int) string { return strings.ToLower(rand.Text()[:length]) }

// content returns the backend without what leaves its children unchanged.
func (b Backend) content() Backend {
	b.Suffix, b.Weight = "", 0
	return b
}

func (b Backend) sameContent(other Backend) bool {
	return reflect.DeepEqual(b.content(), other.content())
}

// SelectsPod reports whether Kubernetes keeps the backend's endpoints true to its one pod.
func (b Backend) SelectsPod() bool { return b.Pod != nil && b.IP == "" }

// Address returns the IP by which the backend was chosen, if any.
func (b Backend) Address() string { return b.IP + b.PodIP }

// VetFor names the settings that decide where the revision is served. Under others than before, it is not vetted.
func (r *Revision) VetFor(settings ...any) {
	text, _ := json.Marshal(settings)
	digest := fmt.Sprintf("%.6x", sha256.Sum256(text))
	r.Vetted, r.VettedFor = r.Vetted && r.VettedFor == digest, digest
}

// Withdrawn reports whether the revision is on no entry point or listener at all.
func (r *Revision) Withdrawn() bool { return r.Harm != "" && r.Only == nil }

// Served reports whether the revision is stored, and no sweep has withdrawn it from anywhere.
func (r *Revision) Served() bool { return r.ID != "" && r.Harm == "" }

// HasTransport reports whether the backend is reached through a ServersTransport of its own.
func (b Backend) HasTransport() bool { return b.CA != "" || b.ClientCertificate != "" }

// ShowsCertificate reports whether any destination is shown a client certificate.
func (r *Revision) ShowsCertificate() bool {
	return slices.ContainsFunc(r.Backends, func(b Backend) bool { return b.ClientCertificate != "" })
}

func (r *Revision) sharesService() bool {
	return r != nil && r.ErrorPage != nil && r.ErrorPage.SharesService
}

// unnamed returns a copy of the revision without its random names.
func (r *Revision) unnamed() *Revision {
	c := *r
	c.ID, c.Middlewares = "", ""
	c.Backends = slices.Clone(r.Backends)
	for i := range c.Backends {
		c.Backends[i].Suffix = ""
	}
	if r.ErrorPage != nil {
		page := *r.ErrorPage
		page.Suffix = ""
		c.ErrorPage = &page
	}
	return &c
}

// Same reports whether r exists and asks for what other does.
func (r *Revision) Same(other *Revision) bool {
	return r != nil && reflect.DeepEqual(r.unnamed(), other.unnamed())
}

// Is reports whether r exists and is the very revision that other is.
func (r *Revision) Is(other *Revision) bool { return r != nil && r.ID == other.ID }

// After returns the revision with a new id and names, to follow prev, which
// may be nil. It keeps the children of prev that it can use as they are.
// staged tells whether it needs something that Traefik may not have seen.
func (r *Revision) After(prev *Revision) (next *Revision, staged bool) {
	next = r.unnamed()
	next.ID, next.Middlewares = nonce(16), nonce(10)
	var spare []Backend
	if prev != nil {
		spare = prev.allBackends()
	}
	if (prev.sharesService() || next.sharesService()) && !slices.EqualFunc(spare, next.allBackends(), Backend.sameContent) {
		spare = nil // a Service with two ports is kept whole, or not at all
	}
	staged = next.hasSplit()
	name := func(b *Backend) {
		i := slices.IndexFunc(spare, b.sameContent)
		if i < 0 {
			b.Suffix, staged = nonce(10), true
			return
		}
		b.Suffix = spare[i].Suffix
		spare = slices.Delete(spare, i, i+1)
	}
	for i := range next.Backends {
		name(&next.Backends[i])
	}
	if next.ErrorPage != nil {
		name(next.ErrorPage)
	}
	switch specs := next.middlewareSpecs(""); {
	case len(specs) == 0:
		next.Middlewares = ""
	case prev != nil && reflect.DeepEqual(specs, prev.middlewareSpecs("")):
		next.Middlewares = prev.Middlewares
	default:
		staged = true
	}
	return next, staged
}

// WithPods returns those of the backends, the error page's too, that lead to one pod.
func (r *Revision) WithPods() []Backend {
	return slices.DeleteFunc(r.allBackends(), func(b Backend) bool { return b.Pod == nil })
}

func (r *Revision) allBackends() []Backend {
	all := slices.Clone(r.Backends)
	if r.ErrorPage != nil {
		all = append(all, *r.ErrorPage)
	}
	return all
}
