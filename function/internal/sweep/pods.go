package sweep

import (
	"context"
	"slices"
	"strings"
	"sync"

	"github.com/liveroute/liveroute/events/route"
	"github.com/liveroute/liveroute/function/internal/bounded"
	"github.com/liveroute/liveroute/function/internal/routing"
	"github.com/liveroute/liveroute/internal/lanes"
	"github.com/liveroute/liveroute/kube"
)

// SweepPod sweeps only the request's tenant's routes to one pod, which may have finished, moved or gone.
func (s *Sweeper) SweepPod(ctx context.Context, req routing.Request, namespace, name string) error {
	p := &pass{Sweeper: s, only: req.Tenant, cause: req.Cause}
	// A repair gives way to a request, which may have left the address as it was. So look again after each.
	for range 4 {
		pod, err := s.Kube.Pod(ctx, namespace, name)
		if err != nil || pod.Settled() {
			return err
		}
		snap, err := p.snapshotOfPod(ctx, namespace, name)
		if err != nil {
			return err
		}
		fixes := slices.DeleteFunc(planNamespace(snap).fixes, func(f fix) bool { return !f.urgent })
		if len(fixes) == 0 {
			return p.settle(ctx, snap, pod)
		}
		if p.fix(ctx, routing.Request{Tenant: req.Tenant, Cause: req.Cause}, fixes); p.tally.incomplete {
			return route.NotConfirmed.Errorf("%s", strings.Join(p.tally.report().Warnings, "; "))
		}
	}
	return route.Unavailable.Errorf("the routes to pod %s keep changing; send the event again", name)
}

// settle notes on a pod, as it was read before the snapshot, that its routes fit it, or that it has none.
func (p *pass) settle(ctx context.Context, s *snapshot, pod *kube.PodState) (err error) {
	switch {
	case !pod.Labelled():
	case len(s.records) == 0:
		err = p.Kube.UnlabelRouted(ctx, s.namespace, pod)
	case len(planLabels(s).settled) > 0 && s.pods[pod.Metadata.Name] != nil:
		err = p.Kube.LabelRouted(ctx, s.namespace, s.pods[pod.Metadata.Name], true)
	}
	if kube.Lost(err) { // that change has an event of its own
		return nil
	}
	return err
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
	s.records = make([]*kube.Record, len(listed))
	err = kube.Each(ctx, listed, func(ctx context.Context, i int, id string) (err error) {
		s.records[i], err = p.Kube.Load(ctx, namespace, id)
		return err
	})
	if err != nil {
		return nil, err
	}
	s.records = slices.DeleteFunc(s.records, func(rec *kube.Record) bool { return !rec.Phase().Routed() })
	var mu sync.Mutex
	err = kube.Each(ctx, distinct(podNames(s.records...)), func(ctx context.Context, _ int, name string) error {
		pod, err := p.Kube.Pod(ctx, namespace, name)
		mu.Lock()
		defer mu.Unlock()
		if pod != nil {
			s.pods[name] = pod
		}
		return err
	})
	if err == nil {
		s.services, err = p.Kube.ForeignServices(ctx, namespace)
	}
	s.owners = p.lookUpOwners(ctx, s, s.records)
	return s, err
}

// routesByPod returns the ids of a namespace's routes by the pods that they lead to.
func (p *pass) routesByPod(ctx context.Context, namespace string) (map[string][]string, error) {
	return lanes.Shared(ctx, p.Kube, "list the routes to pods", namespace, func(ctx context.Context) (map[string][]string, error) {
		byPod := map[string][]string{}
		_, err := p.Kube.EachRecord(ctx, namespace, kube.Selection{}, func(rec *kube.Record) {
			for _, name := range podNames(rec) {
				byPod[name] = append(byPod[name], rec.ID)
			}
		})
		return byPod, err
	})
}

func podNames(records ...*kube.Record) (names []string) {
	for _, rec := range records {
		for _, rev := range rec.Revisions() {
			for _, b := range rev.WithPods() {
				names = append(names, b.Pod.Name)
			}
		}
	}
	return names
}

// labels is what a sweep changes of the pods' kube.RoutedLabel.
type labels struct {
	// settled have routes that fit them, but a label that does not say so.
	settled []*kube.PodState
	// unrouted have the label, and no route.
	unrouted []*kube.PodState
}

// planLabels labels nothing where no pod has the label: the function then has no right to, or it would have used it.
func planLabels(s *snapshot) (l labels) {
	fits := map[string]bool{}
	for _, rec := range s.records {
		for _, rev := range rec.Revisions() {
			for _, b := range rev.WithPods() {
				fit, seen := fits[b.Pod.Name]
				fits[b.Pod.Name] = (fit || !seen) && !s.lost(b)
			}
		}
	}
	inUse := s.labelledNearby
	for name, pod := range s.pods {
		inUse = inUse || pod.Labelled()
		if fit, routed := fits[name]; fit && !pod.Settled() {
			l.settled = append(l.settled, pod)
		} else if !routed && pod.Labelled() && len(s.unreadable) == 0 {
			l.unrouted = append(l.unrouted, pod)
		}
	}
	if !inUse {
		return labels{}
	}
	return l
}

func (p *pass) relabel(ctx context.Context, namespace string, todo labels) {
	where := placeName(namespace)
	bounded.Each(ctx, todo.settled, func(ctx context.Context, pod *kube.PodState) {
		p.tally.noteFailure(where, "pod "+pod.Metadata.Name, p.Kube.LabelRouted(ctx, namespace, pod, true))
	})
	if len(todo.unrouted) == 0 {
		return
	}
	// The pods were read after the records, so one may have been labelled for a newer route.
	byPod, err := p.routesByPod(ctx, namespace)
	if p.tally.noteFailure(where, "", err); err != nil {
		return
	}
	bounded.Each(ctx, todo.unrouted, func(ctx context.Context, pod *kube.PodState) {
		if byPod[pod.Metadata.Name] == nil {
			p.tally.noteFailure(where, "pod "+pod.Metadata.Name, p.Kube.UnlabelRouted(ctx, namespace, pod))
		}
	})
}
