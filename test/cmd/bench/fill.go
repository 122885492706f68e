package main

import (
	"context"
	"errors"
	"fmt"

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
	client, _, err := kube.Connect(s.kubeconfig)
	check(err)
	config := &traefik.Config{Class: &probe.Class{}, EntryPoints: []string{"web"}}
	renderer := &record.Renderer{Output: config}
	store := &record.Store{
		Client: client, Renderers: map[string]*record.Renderer{"default": renderer},
		KindsIn: func(string) []*record.Kinds { return []*record.Kinds{config.Kinds()} },
	}
	return func(namespace string) string {
		pod := must(client.Pod(ctx, namespace, "backend"))
		ref, path := pod.Pod, fmt.Sprint("/user/old-", serial.Add(1))
		r := must(route.Route{Host: s.host, Path: path, Data: s.data, Target: fmt.Sprintf("http://%s:%d", pod.IP(), backendPort)}.Normalize(route.Defaults{Namespace: namespace, Class: "default"}))
		want := record.Revision{
			Route: r, Origin: route.OriginAPI, Owner: ref.Owner(), TrialRules: s.way.trials,
			Backends: []record.Backend{{PodIP: pod.IP(), Port: backendPort, Scheme: "http", Weight: 1, Pod: &ref}},
		}
		want.VetFor(config.EntryPoints, config.TLS)
		if want.Vetted = true; !pod.Labelled() {
			check(client.LabelPods(ctx, namespace, []kube.Pod{ref}))
		}
		if s.forHub {
			want.Origin, want.Source = route.OriginJupyterHub, path
		}
		empty := (&record.Record{Namespace: namespace, ID: r.Identity().ID(), Tenant: "default", Unannounced: s.crashed}).For(renderer)
		rev, _ := empty.Next(&want, record.ReuseNothing)
		saved := must(store.Save(ctx, empty.With(rev, nil)))
		if !s.crashed {
			check(errors.Join(store.Build(ctx, saved.Children(rev)), store.Provide(ctx, saved, rev)))
		}
		return path
	}
}
