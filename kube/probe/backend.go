package probe

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/liveroute/liveroute/events/route"
	"github.com/liveroute/liveroute/kube"
	"github.com/liveroute/liveroute/kube/fair"
	"github.com/liveroute/liveroute/kube/record"
)

// RevisionHeader is set, to the revision's tag, on the responses of a route that has a probe, or whose proxy has no other way to show it.
const RevisionHeader = "X-Liveroute-Revision"

// BackendTime is how long a backend may take to answer a probe.
const BackendTime = 5 * time.Second

// PathOf returns the path that a route's probe asks for.
func PathOf(r route.Route) string {
	path, base := r.Probe.Path, strings.TrimSuffix(r.Path, "/")
	if !route.Under(path, r.Path) {
		path = base + path
	}
	if strings.TrimSuffix(path, "/") == base && r.Index != "" {
		return r.Page() // the proxy itself would answer the bare path
	}
	return path
}

// Judge returns what is wrong with the answer to a revision's probe.
func Judge(answer Answer, tag string) error {
	switch {
	case answer.Header.Get(RevisionHeader) != tag:
		fault := fmt.Errorf("answered the probe with %d from another router, or from a middleware before the backend", answer.Status)
		return Astray{Answer: answer}.Explained(Refuted(fault))
	case answer.Status >= http.StatusInternalServerError: // the proxy's own errors carry the header too
		return Refuted(fmt.Errorf("answered the probe with %d: the backend is not up", answer.Status))
	}
	return nil
}

// Describe names some destinations, of which one is at fault.
func Describe(backends ...record.Backend) string {
	names := make([]string, len(backends))
	for i, b := range backends {
		if names[i] = fmt.Sprintf("%s, port %d", b.Service+b.Address()+b.External, b.Port); len(b.Selector) > 0 {
			names[i] = fmt.Sprintf("the pods with the labels %v", b.Selector)
		}
	}
	return strings.Join(names, " or ")
}

const (
	// AsksEach is how often a rule is asked for each of the places that it leads to. A proxy that picks
	// one at random then misses a given one about once in 20,000 times, and one that takes them in turn never.
	AsksEach = 10
	mostAsks = 500
)

// AskEachServer repeats a question to a rule that leads to some backends, often enough to reach each of their addresses.
func AskEachServer(ctx context.Context, store *record.Store, m *Memory, rec *record.Record, backends []record.Backend, ask func(context.Context) error) error {
	if err := ask(ctx); err != nil { // which is all that is sent to a backend that is down
		return err
	}
	most := 1
	for _, b := range backends {
		if b.Address()+b.External != "" { // it has one address
			continue
		}
		servers, err := Reread(m, "servers of "+rec.ServiceName(b), func() (kube.Servers, error) { return store.Servers(ctx, rec, b) })
		if err != nil {
			return err
		}
		most = max(most, servers.Ready())
	}
	if most*len(backends) == 1 {
		return nil
	}
	return fair.Each(ctx, make([]struct{}, min(AsksEach*most*len(backends), mostAsks)-1), func(ctx context.Context, _ int, _ struct{}) error { return ask(ctx) })
}
