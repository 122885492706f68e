package sweep

import (
	"context"
	"slices"
	"strings"
	"sync"

	"github.com/liveroute/liveroute/events/route"
	"github.com/liveroute/liveroute/function/internal/routing"
	"github.com/liveroute/liveroute/kube"
	"github.com/liveroute/liveroute/kube/fair"
	"github.com/liveroute/liveroute/kube/record"
)

// SweepPod sweeps only the request's tenant's routes to one pod, which may have ended or lost its label.
func (s *Sweeper) SweepPod(ctx context.Context, req routing.Request, namespace, name string) error {
	p := &pass{Sweeper: s, only: req.Tenant, cause: req.Cause}
	// A repair gives way to a request, which may have left the pod in the route. So look again after each.
	for range 4 {
		pod, err := s.Store.Pod(ctx, namespace, name)
		// One with another's uid in its label is being restored, which only a whole sweep can tell.
		if err != nil || (pod != nil && !pod.Finished && pod.Labels[kube.PodLabel] != "") {
			return err
		}
		snap, err := p.snapshotOfPod(ctx, namespace, name)
		if err != nil {
			return err
		}
		p.prepareRewritten(ctx, snap)
		fixes := slices.DeleteFunc(planNamespace(snap).fixes, func(f fix) bool { return !f.urgent && f.Unlabelled == nil })
		if len(fixes) == 0 {
			return nil
		}
		if p.fix(ctx, routing.Request{Tenant: req.Tenant, Cause: req.Cause}, fixes); p.tally.incomplete != nil {
			return route.NotConfirmed.Errorf("%s", strings.Join(p.tally.report().Warnings, "; "))
		}
	}
	return route.Unavailable.Errorf("the routes to pod %s keep changing; send the event again", name)
}

// prepareRewritten asks the proxy about the routes that a snapshot's plan would write, which removing one does not need.
func (p *pass) prepareRewritten(ctx context.Context, s *snapshot) {
	var routes []*record.Record
	for _, f := range planNamespace(s).fixes {
		if f.Want != nil {
			routes = append(routes, f.Record)
		}
	}
	ctx, cancel := fair.Within(ctx, fair.Share(0.25))
	defer cancel()
	s.prepared = p.prepareAgain(ctx, routes)
}

// snapshotOfPod is a snapshot with only the records that lead to a pod, of whichever tenant, and no children.
func (p *pass) snapshotOfPod(ctx context.Context, namespace, name string) (*snapshot, error) {
	s := p.emptySnapshot(namespace)
	s.everyone = false
	byPod, err := p.routesByPod(ctx, namespace)
	listed := distinct(byPod[name])
	if err != nil || len(listed) == 0 {
		return s, err
	}
	s.records = make([]*record.Record, len(listed))
	err = fair.Each(ctx, listed, func(ctx context.Context, i int, id string) (err error) {
		s.records[i], err = p.Store.Load(ctx, namespace, id)
		return err
	})
	if err != nil {
		return nil, err
	}
	s.records = slices.DeleteFunc(s.records, func(rec *record.Record) bool { return !rec.Phase().Routed() })
	var mu sync.Mutex
	err = fair.Each(ctx, distinct(podNames(s.records...)), func(ctx context.Context, _ int, name string) error {
		pod, err := p.Store.Pod(ctx, namespace, name)
		mu.Lock()
		defer mu.Unlock()
		if pod != nil {
			s.pods[name] = pod
		}
		return err
	})
	if err == nil {
		s.services, err = p.Store.ForeignServices(ctx, namespace)
	}
	s.owners = p.lookUpOwners(ctx, s, s.records)
	return s, err
}

// routesByPod returns the ids of a namespace's routes by the pods that they lead to.
func (p *pass) routesByPod(ctx context.Context, namespace string) (map[string][]string, error) {
	return fair.Shared(ctx, p.Store.Readings, "list the routes to pods", namespace, func(ctx context.Context) (map[string][]string, error) {
		byPod := map[string][]string{}
		_, err := p.Store.EachRecord(ctx, namespace, record.Selection{}, func(rec *record.Record) {
			for _, name := range podNames(rec) {
				byPod[name] = append(byPod[name], rec.ID)
			}
		})
		return byPod, err
	})
}

func podNames(records ...*record.Record) (names []string) {
	for _, rec := range records {
		for _, rev := range rec.Revisions() {
			for _, b := range rev.PodBackends() {
				names = append(names, b.Pod.Name)
			}
		}
	}
	return names
}

// podsWithCopiedLabel returns the pods whose label holds the uid of another that is there too. Its routes lead to both.
func podsWithCopiedLabel(pods map[string]*kube.PodState) (all []kube.Pod) {
	there := map[string]bool{}
	for _, pod := range pods {
		there[string(pod.UID)] = true
	}
	for _, pod := range pods {
		if !pod.Labelled() && there[pod.Labels[kube.PodLabel]] {
			all = append(all, pod.Pod)
		}
	}
	return all
}
