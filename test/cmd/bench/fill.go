package main

import (
	"context"
	"fmt"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/liveroute/liveroute/events/route"
	"github.com/liveroute/liveroute/kube"
)

// fill writes routes as the function does, but without a Traefik to wait for,
// until the site has n. They bear its labels, or a sweep would find them drifted.
func (s *site) fill(ctx context.Context, n int) {
	client, _, err := kube.Connect(s.kubeconfig)
	check(err)
	pod := must(client.Pod(ctx, s.ns, "backend")).Ref()
	edge := kube.Edge{EntryPoints: []string{"web"}, Labels: must(labels.ConvertSelectorToLabelsMap(s.labels))}
	inFlight(n-s.size, 16, func() {
		i := serial.Add(1)
		r := must(route.Route{Path: fmt.Sprint("/user/old-", i), Target: s.target()}.Normalize(route.Defaults{Namespace: s.ns, Class: "default"}))
		want := kube.Revision{
			Route: r, Origin: route.OriginAPI, Owner: pod.Owner(), Kit: s.way.kit,
			Backends: []kube.Backend{{IP: s.ip, Port: backendPort, Scheme: "http", Weight: 1, Pod: &pod}},
		}
		rev, _ := want.After(nil)
		empty := kube.Record{Namespace: s.ns, ID: r.Identity().ID(), Tenant: "default"}
		saved := must(client.Save(ctx, empty.With(rev, nil), edge))
		check(client.Build(ctx, saved.Children(rev, edge)))
	})
	s.size = n
}
