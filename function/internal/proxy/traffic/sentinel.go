package traffic

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"github.com/liveroute/liveroute/events/route"
	"github.com/liveroute/liveroute/function/internal/proxy"
	"github.com/liveroute/liveroute/internal/ask"
	"github.com/liveroute/liveroute/internal/replicas"
	"github.com/liveroute/liveroute/internal/trial"
	"github.com/liveroute/liveroute/kube"
)

// tidyTime is for removing sentinels once their wait is over. The sweep removes what is left.
const tidyTime = 800 * time.Millisecond

// sentinels are the short-lived routes of one wait.
//
// No answer proves that a route is gone: a replica may not have seen it yet, or a login may
// hide it. But a proxy reads each kind of object in the order in which it was written. So a
// replica that serves a sentinel has also read every delete that came before.
type sentinels struct {
	*Confirmer
	records []*kube.Record
	tests   map[place]test
}

// place is what a proxy reads in order.
type place struct {
	namespace string
	http      bool
}

// caughtUp returns the test that a replica has read all the records that a namespace has now.
func (s *sentinels) caughtUp(ctx context.Context, namespace string, protocol route.Protocol) test {
	where := place{namespace, protocol == route.HTTP}
	if known, ok := s.tests[where]; ok {
		return known
	}
	r := route.Route{Protocol: route.HTTP, Namespace: namespace}
	if !where.http {
		r.Protocol, r.Host = route.Passthrough, trial.ServerName("sentinel")
	}
	proof, err := s.post(ctx, r)
	t := polling(func(ctx context.Context, pod replicas.Pod, last bool) (replicas.Seen, error) {
		if err != nil {
			return replicas.Seen{}, replicas.Blocked(err) // asking again will not write it
		}
		seen, err := s.examine(ctx, proof, pod, proxy.Client{}, last)
		if err != nil {
			err = fmt.Errorf("has not shown that it has read the delete: it %w", err)
		}
		return seen, err
	})
	if s.tests == nil {
		s.tests = map[place]test{}
	}
	s.tests[where] = t
	return t
}

// lacksForeign waits for the object to go, since only a sentinel written after that tells anything.
func (s *sentinels) lacksForeign(ctx context.Context, e proxy.LacksForeign) test {
	kind := kube.IngressRouteTCPs
	if e.Protocol == route.HTTP {
		kind = kube.IngressRoutes
	}
	for {
		if exists, err := s.Kube.Get(ctx, kind, e.Namespace, e.Name, nil); !exists && err == nil {
			delete(s.tests, place{e.Namespace, e.Protocol == route.HTTP})
			return s.caughtUp(ctx, e.Namespace, e.Protocol)
		}
		select {
		case <-ctx.Done():
			return failing(errors.New("still has the router"))
		case <-time.After(time.Second / 2):
		}
	}
}

// post writes a sentinel with a route's namespace, protocol and host, and returns the proof that a replica has loaded it.
func (s *sentinels) post(ctx context.Context, r route.Route) (Proof, error) {
	rec := &kube.Record{Namespace: r.Namespace, ID: trial.NewSentinelID(r.Protocol)}
	rec.Stamp, _ = ctx.Deadline() // when the sweep may take it
	backend := kube.Backend{IP: trial.Nowhere, Port: 9, Weight: 1}
	if r.Protocol == route.HTTP {
		r.Path, backend.Scheme = "/.liveroute/"+rec.ID, "http"
	}
	rev, _ := (&kube.Revision{Route: r, Backends: []kube.Backend{backend}, Kit: trial.Badge, Priority: trial.TopPriority}).After(nil)
	rec = rec.With(rev, nil)
	object, err := s.Sentinels.Object(rec)
	if err == nil {
		rec, err = s.Kube.Put(ctx, rec, object)
	}
	if err == nil {
		s.records = append(s.records, rec)
		err = s.Kube.Build(ctx, s.Sentinels.Children(rec, rev))
	}
	if err != nil {
		return Proof{}, fmt.Errorf("was not asked, since the route to ask it with was not written: %w", err)
	}
	return s.Prove(rec, rev)
}

func (s *sentinels) remove(ctx context.Context) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), tidyTime)
	defer cancel()
	_ = kube.Each(ctx, s.records, func(ctx context.Context, _ int, rec *kube.Record) error {
		_ = s.Kube.Erase(ctx, rec)
		_ = s.Kube.Prune(ctx, rec.Namespace, rec.ChildRefs())
		return nil
	})
}

// AllTLS finds out, with a sentinel that has no TLS of its own, whether each door serves TLS by itself.
// Its error is ask.ErrClientCertificate if one demands that.
func (c *Confirmer) AllTLS(ctx context.Context, namespace string) (bool, error) {
	posted := sentinels{Confirmer: c}
	defer posted.remove(ctx)
	client := proxy.Client{Host: trial.ServerName(trial.NewSentinelID(route.HTTP)), HTTPS: true}
	proof, err := posted.post(ctx, route.Route{Protocol: route.HTTP, Namespace: namespace, Host: client.Host})
	if err != nil {
		return false, fmt.Errorf("%s %w", c.Replicas.Proxy, err)
	}
	var anyPlain, demanded atomic.Bool
	report := c.Replicas.Await(ctx, polling(func(ctx context.Context, pod replicas.Pod, _ bool) (seen replicas.Seen, err error) {
		all, err := doorsOf(pod, proof.Doors)
		var doors []ask.Door
		// The first request to meet the sentinel may have shaken hands before it was loaded.
		for i := 0; i < 2 && err == nil; i++ {
			doors, err = c.withSchemes(ctx, proof, all, client, true)
		}
		if errors.Is(err, ask.ErrClientCertificate) {
			demanded.Store(true)
			return seen, nil
		}
		if err == nil && (len(doors) < len(proof.Doors) || slices.ContainsFunc(doors, func(d ask.Door) bool { return !d.TLS })) {
			anyPlain.Store(true)
		}
		return seen, withAdvice(err)
	}))[0]
	switch {
	case demanded.Load():
		return false, ask.ErrClientCertificate
	case !report.Passed():
		return false, errors.New(report.Detail)
	}
	return !anyPlain.Load(), nil
}
