package record

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/liveroute/liveroute/events/route"
	"github.com/liveroute/liveroute/kube"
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
	// Output is the name of the Kinds that it is written in.
	Output string `json:"output,omitempty"`
	// Source is what the front door knows the route by.
	Source    string                 `json:"source,omitempty"`
	Owner     *metav1.OwnerReference `json:"owner,omitempty"`
	Change    route.Change           `json:"change,omitzero"`
	Dialect   string                 `json:"dialect,omitempty"`
	Backends  []Backend              `json:"backends"`
	ErrorPage *Backend               `json:"errorPage,omitempty"`
	// Middlewares ends the names of the revision's Middlewares.
	Middlewares string `json:"middlewares,omitempty"`
	// Shared ends the names of the objects that it shares with other records. It is never that of the revision before.
	Shared string `json:"shared,omitempty"`
	// SharesNothing is set on a wanted revision that needs objects of its own, as when the proxy still has a former record's, whose Shared is not known.
	SharesNothing bool `json:"-"`
	// TakesNothing is set on a wanted revision whose requests no other route is found to serve until then.
	TakesNothing bool `json:"-"`

	// The rest is what a proxy has noted when it prepared the revision.

	// EntryPointTLS is what the class's entry points set up themselves, if anything.
	EntryPointTLS *EntryPointTLS `json:"entryPointTLS,omitempty"`
	TrialRules    TrialRules     `json:"kit,omitempty"`
	Reach         Reach          `json:"reach,omitzero"`
	// Priority, if set, replaces the usual one for its host and path.
	Priority int `json:"priority,omitempty"`
	// Except are matchers for the hosts and paths that it leaves to other people's routers.
	Except []string `json:"except,omitempty"`
	// Unranked is set, in format 3, if the two above were chosen without a look at other people's routers.
	Unranked bool `json:"unranked,omitempty"`
	// Hostname, if set, is the one host that a route without any takes.
	Hostname string `json:"hostname,omitempty"`
	// HostOptions, if set, are the TLS options that the proxy has made for its host, which it must have too.
	HostOptions string `json:"hostOptions,omitempty"`
	// Vetted is set once it has been found to harm no neighbour, under the settings that VettedFor is a digest of.
	Vetted    bool   `json:"vetted,omitempty"`
	VettedFor string `json:"vettedFor,omitempty"`
	// Only, if set, are the entry points or listeners that it keeps to.
	Only []string `json:"only,omitempty"`
	// Harm, if set, is why a sweep has withdrawn it from all but those.
	Harm string `json:"harm,omitempty"`
	// IndexRedirect is the route's index. Without it, the redirect there drops a request's query, as in format 1.
	IndexRedirect string `json:"landing,omitempty"`
	// ClassField names the ingress class in the field ingressClassName, in place of the deprecated annotation.
	ClassField bool `json:"classField,omitempty"`
	// Login is set in a class that has one.
	Login Login `json:"login,omitzero"`
	// Passes503 leaves a 503 to the client, where the error page would otherwise replace it.
	Passes503 bool `json:"passes503,omitempty"`

	// DataDigest stands for the route's data where DropData has dropped that. Such a revision cannot be written.
	DataDigest string `json:"-"`
}

// Reach is the scheme and the port of a route's URL, if they are not those that its class's settings imply.
type Reach struct {
	Scheme string `json:"scheme"`
	// Port is empty for the scheme's usual one.
	Port string `json:"port,omitempty"`
}

// Login is what a revision needs of its class's login. It has its own copy, so that it stays closed if the setting goes.
type Login struct {
	// URL is set if the route has Allow.
	URL string `json:"url,omitempty"`
	// Shared begins the names of the Middlewares that it shares with other records.
	Shared string `json:"shared"`
	// OldSyntax has its rules written in Traefik 2's syntax.
	OldSyntax bool `json:"oldSyntax,omitempty"`
}

// TrialRules is how much a revision's objects hold so that a request can tell that it met them.
type TrialRules string

// The amounts, from least to most.
const (
	NoTrials TrialRules = ""
	// ProbesOnly is only read, in format 3. It has a rule for each destination that the route's own would not lead a probe to.
	ProbesOnly TrialRules = "probes"
	// Badge adds the Middleware or server name that shows which revision's router takes a request.
	Badge TrialRules = "badge"
	// AllTrials adds rules that show all else too.
	AllTrials TrialRules = "full"
)

// EntryPointTLS is the TLS that some entry points give a router without any of its own.
type EntryPointTLS struct {
	// Everywhere is set if each of the entry points serves TLS by itself.
	Everywhere bool `json:"everywhere,omitempty"`
	// Options are those that the entry points name, each once.
	Options      []string `json:"options,omitempty"`
	CertResolver string   `json:"certResolver,omitempty"`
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
	// SharedTransport, if set, names a transport that other records of the namespace use too.
	SharedTransport string `json:"sharedTransport,omitempty"`
	Weight          int    `json:"weight,omitempty"`
	// Pod is the one that its Service selects. Before format 4, it is the one that held IP.
	Pod *kube.Pod `json:"pod,omitempty"`
	// PodIP is the address that Pod had when it was chosen. Nothing is sent there on the strength of that.
	PodIP string `json:"podIP,omitempty"`
	// FollowsPod is set, in format 3, if the target names Pod and not its address.
	FollowsPod bool `json:"followsPod,omitempty"`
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

// SharesService reports whether the revision exists, and its error page is a port of its backend's Service.
func (r *Revision) SharesService() bool {
	return r != nil && r.ErrorPage != nil && r.ErrorPage.SharesService
}

// Same reports whether r exists and asks for what other does.
func (r *Revision) Same(other *Revision) bool {
	return r != nil && reflect.DeepEqual(r.unnamed(), other.unnamed())
}

// Is reports whether r exists and is the very revision that other is.
func (r *Revision) Is(other *Revision) bool { return r != nil && r.ID == other.ID }

// NamedOwner returns the object that the revision dies with, as a route would name it, or nil.
func (r *Revision) NamedOwner() *route.Owner {
	if r.Owner == nil {
		return nil
	}
	return &route.Owner{APIVersion: r.Owner.APIVersion, Kind: r.Owner.Kind, Name: r.Owner.Name, UID: string(r.Owner.UID)}
}

// PodBackends returns those of the backends, the error page's too, that lead to one pod.
func (r *Revision) PodBackends() []Backend {
	return slices.DeleteFunc(r.AllBackends(), func(b Backend) bool { return b.Pod == nil })
}

// AllBackends returns the destinations' backends, and then the error page's.
func (r *Revision) AllBackends() []Backend {
	all := slices.Clone(r.Backends)
	if r.ErrorPage != nil {
		all = append(all, *r.ErrorPage)
	}
	return all
}

// ChangeBackends gives a revision changed copies of its backends, the error page's too. target is as the caller wrote it.
func (r *Revision) ChangeBackends(change func(b *Backend, target string)) {
	destinations := slices.DeleteFunc(slices.Clone(r.Route.Backends()), func(d route.Destination) bool { return d.Share() == 0 })
	r.Backends = slices.Clone(r.Backends)
	destinations = append(destinations, make([]route.Destination, len(r.Backends))...) // a sentinel has none
	for i := range r.Backends {
		change(&r.Backends[i], destinations[i].Target)
	}
	if r.ErrorPage != nil {
		page := *r.ErrorPage
		change(&page, cmp.Or(r.Route.ErrorPage, &route.ErrorPage{}).Target)
		r.ErrorPage = &page
	}
}

// PageSelectsPod reports whether the error page is served by one pod.
func (r *Revision) PageSelectsPod() bool { return r.ErrorPage != nil && r.ErrorPage.SelectsPod() }

// Withdrawal says why a sweep has taken the revision off the proxy, or is nil.
func (r *Revision) Withdrawal() error {
	if r.Harm == "" {
		return nil
	}
	return errors.New("it is withdrawn, since " + r.Harm)
}
