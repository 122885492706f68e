package main

import (
	"context"
	"fmt"
	"sync"

	"github.com/liveroute/liveroute/events/route"
	"github.com/liveroute/liveroute/kube"
	"github.com/liveroute/liveroute/kube/probe"
	"github.com/liveroute/liveroute/kube/record"
	"github.com/liveroute/liveroute/kube/traefik"
)

// fill writes routes as the function does, but without a Traefik to wait for,
// until the site has n. It returns the new paths.
func (s *site) fill(ctx context.Context, n int) []string {
	write, paths := s.writer(ctx), make([]string, n-s.size)
	each(paths, 16, func(i int, _ string) { paths[i] = write(s.ns) })
	s.size = n
	return paths
}

// writer returns the function that writes one more route in a namespace, to the pod backend there, and returns its path.
func (s *site) writer(ctx context.Context) func(namespace string) string {
	store := s.store()
	return func(namespace string) string {
		path := fmt.Sprint("/user/old-", serial.Add(1))
		if saved := s.writeUnchecked(ctx, store, must(store.Pod(ctx, namespace, "backend")), path); !s.crashed {
			check(store.Provide(ctx, saved, saved.Active))
		}
		return path
	}
}

var benchOutput = &traefik.Config{Class: &probe.Class{}, EntryPoints: []string{"web"}}

func (s *site) store() *record.Store {
	client, _, err := kube.Connect(s.kubeconfig)
	check(err)
	return &record.Store{
		Client: client, Renderers: map[string]*record.Renderer{"default": {Output: benchOutput}},
		KindsIn: func(string) []*record.Kinds { return []*record.Kinds{benchOutput.Kinds()} },
	}
}

// writeUnchecked makes the writes of an add, as early as each can be made, and none of its reads.
func (s *site) writeUnchecked(ctx context.Context, store *record.Store, pod *kube.PodState, path string) *record.Record {
	var labelling sync.WaitGroup
	defer labelling.Wait()
	ref := pod.Pod
	if !pod.Labelled() {
		labelling.Go(func() { check(store.LabelPods(ctx, pod.Namespace, []kube.Pod{ref})) })
	}
	r := must(route.Route{Host: s.host, Path: path, Data: s.data, Target: fmt.Sprintf("http://%s:%d", pod.IP(), backendPort)}.Normalize(route.Defaults{Namespace: pod.Namespace, Class: "default"}))
	want := record.Revision{
		Route: r, Origin: route.OriginAPI, Owner: ref.Owner(), TrialRules: s.way.trials,
		Backends: []record.Backend{{PodIP: pod.IP(), Port: backendPort, Scheme: "http", Weight: 1, Pod: &ref, SharedTransport: traefik.PodTransport(record.Renderer{}.Digest())}},
	}
	if s.allowsAda {
		want.Route.Allow, want.Login = &route.Allow{Users: []string{"ada"}}, record.Login{URL: s.loginURL, Shared: "liveroute-" + record.Renderer{}.Digest() + "-login"}
	}
	want.VetFor(benchOutput.EntryPoints, benchOutput.TLS)
	if want.Vetted = true; s.forHub {
		want.Origin, want.Source = route.OriginJupyterHub, path
	}
	empty := (&record.Record{Namespace: pod.Namespace, ID: r.Identity().ID(), Tenant: "default"}).For(store.Renderers["default"])
	rev, _ := empty.Next(&want, record.ReuseNothing)
	saved := must(store.Save(ctx, empty.With(rev, nil)))
	if !s.crashed {
		check(store.Build(ctx, saved.Children(rev)))
	}
	return saved
}
