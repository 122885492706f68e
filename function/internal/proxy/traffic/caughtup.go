package traffic

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/liveroute/liveroute/events/route"
	"github.com/liveroute/liveroute/function/internal/proxy"
	"github.com/liveroute/liveroute/internal/ask"
	"github.com/liveroute/liveroute/internal/replicas"
	"github.com/liveroute/liveroute/internal/trial"
	"github.com/liveroute/liveroute/kube"
)

// sentinels are the short-lived routes of one wait, with the tests that they serve.
type sentinels struct {
	*Confirmer
	written Sentinels
	tests   map[place]Test
}

func (c *Confirmer) sentinels() *sentinels {
	return &sentinels{Confirmer: c, written: Sentinels{Kube: c.Kube}, tests: map[place]Test{}}
}

// place is what a proxy reads in order.
type place struct {
	namespace string
	http      bool
}

// caughtUp returns the test that a replica has read all the records that a namespace has now.
func (s *sentinels) caughtUp(ctx context.Context, namespace string, protocol route.Protocol) Test {
	where := place{namespace, protocol == route.HTTP}
	if known, ok := s.tests[where]; ok {
		return known
	}
	r := route.Route{Protocol: route.HTTP, Namespace: namespace}
	if !where.http {
		r.Protocol, r.Host = route.Passthrough, trial.ServerName("sentinel")
	}
	proof, err := s.post(ctx, r)
	t := Polling(func(ctx context.Context, pod replicas.Pod, last bool) (replicas.Seen, error) {
		if err != nil {
			return replicas.Seen{}, replicas.Blocked(err) // asking again will not write it
		}
		seen, err := s.examine(ctx, proof, pod, proxy.Client{}, last)
		if err != nil {
			err = fmt.Errorf("has not shown that it has read the delete: it %w", err)
		}
		return seen, err
	})
	s.tests[where] = t
	return t
}

// lacksForeign waits for the object to go, since only a sentinel written after that tells anything.
func (s *sentinels) lacksForeign(ctx context.Context, e proxy.LacksForeign) Test {
	for {
		if exists, err := s.Kube.Get(ctx, kube.TraefikCRDs.Kind(e.Protocol), e.Namespace, e.Name, nil); !exists && err == nil {
			delete(s.tests, place{e.Namespace, e.Protocol == route.HTTP})
			return s.caughtUp(ctx, e.Namespace, e.Protocol)
		}
		select {
		case <-ctx.Done():
			return Failing(errors.New("still has the router"))
		case <-time.After(time.Second / 2):
		}
	}
}

// post writes a sentinel with a route's namespace, protocol and host, and returns the proof that a replica has loaded it.
func (s *sentinels) post(ctx context.Context, r route.Route) (Proof, error) {
	backend := kube.Backend{IP: trial.Nowhere, Port: 9, Weight: 1}
	if r.Protocol == route.HTTP {
		backend.Scheme = "http"
	}
	rec, err := s.written.Post(ctx, s.Sentinels, kube.Revision{Route: r, Backends: []kube.Backend{backend}, Kit: trial.Badge, Priority: trial.TopPriority})
	if err != nil {
		return Proof{}, err
	}
	return s.Prove(rec, rec.Active)
}

// DoorsWithTLS finds out, with a sentinel that has no TLS of its own, which doors serve TLS by themselves on any replica.
// Its error is ask.ErrClientCertificate if one demands that.
func (c *Confirmer) DoorsWithTLS(ctx context.Context, namespace string) (names []string, _ error) {
	posted := c.sentinels()
	defer posted.written.Remove(ctx)
	client := proxy.Client{Host: trial.ServerName(trial.NewSentinelID(route.HTTP)), HTTPS: true}
	proof, err := posted.post(ctx, route.Route{Protocol: route.HTTP, Namespace: namespace, Host: client.Host})
	if err != nil {
		return nil, fmt.Errorf("%s %w", c.Replicas.Proxy, err)
	}
	var demanded atomic.Bool
	var mu sync.Mutex // guards names
	report := c.Replicas.Await(ctx, Polling(func(ctx context.Context, pod replicas.Pod, _ bool) (seen replicas.Seen, err error) {
		all, err := DoorsOf(pod, proof.Doors)
		var doors []ask.Door
		// The first request to meet the sentinel may have shaken hands before it was loaded.
		for i := 0; i < 2 && err == nil; i++ {
			doors, err = c.withSchemes(ctx, proof, all, client, true)
		}
		if errors.Is(err, ask.ErrClientCertificate) {
			demanded.Store(true)
			return seen, nil
		}
		mu.Lock()
		defer mu.Unlock()
		for _, door := range doors {
			if door.TLS && !slices.Contains(names, door.Name) {
				names = append(names, door.Name)
			}
		}
		return seen, withAdvice(err)
	}))[0]
	switch {
	case demanded.Load():
		return nil, ask.ErrClientCertificate
	case !report.Passed():
		return nil, errors.New(report.Detail)
	}
	return names, nil
}
