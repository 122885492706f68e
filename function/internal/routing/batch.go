package routing

import (
	"context"
	"maps"
	"slices"

	"github.com/liveroute/liveroute/events/route"
	"github.com/liveroute/liveroute/function/internal/bounded"
	"github.com/liveroute/liveroute/kube"
)

// Entry is one entry of a batch: a route to add, or one to delete.
type Entry struct {
	Request
	Add    *route.Route
	Delete route.Ref
	// Err is set for an entry that its door has refused.
	Err error
}

// together keeps the entries that cannot be written or confirmed from using up the time of the rest.
var together = timeLimits{bounded.Share(0.6), bounded.Share(0.5)}

// Batch is Add or Delete for each entry, with one wait for all.
func (s *Service) Batch(ctx context.Context, entries []Entry) []route.Answer {
	answers, ahead := admitEntries(entries)
	var changes []change
	var places []int
	var outcomes []*Outcome
	for i, e := range entries {
		if answers[i].Problem != nil {
			continue
		}
		out := new(Outcome)
		if places, outcomes = append(places, i), append(outcomes, out); e.Add != nil {
			changes = append(changes, &adding{Service: s, req: e.Request, in: *e.Add, out: out, ahead: ahead})
		} else {
			about, _ := e.Delete.Resolve(e.defaults())
			changes = append(changes, s.deleting(e.Request, about, out))
		}
	}
	limits := together
	if len(changes) == 1 {
		limits = alone
	}
	for n, err := range s.carryOut(ctx, limits, changes...) {
		answers[places[n]] = answerOf(outcomes[n].Action, outcomes[n].Result, err)
	}
	return answers
}

// PreviewBatch returns what Batch would do. Its adds count against the quotas together.
func (s *Service) PreviewBatch(ctx context.Context, entries []Entry) []route.Answer {
	answers, ahead := admitEntries(entries)
	ctx, wouldAdd := ahead.In(ctx), new(ledger)
	var open []int
	for i := range entries {
		if answers[i].Problem == nil {
			open = append(open, i)
		}
	}
	inWaves(open, func(i int) {
		var p preview
		var err error
		if e := entries[i]; e.Add != nil {
			p, err = s.previewAdd(ctx, e.Request, *e.Add, wouldAdd)
		} else {
			p, err = s.previewDelete(ctx, e.Request, e.Delete)
		}
		answers[i] = answerOf(p.action, p.result, err)
	})
	return answers
}

func answerOf(action string, result route.Result, err error) route.Answer {
	if err != nil {
		return route.Answer{Problem: route.AsProblem(err)}
	}
	return route.Answer{Action: action, Result: &result}
}

// admitEntries answers the entries that name no route, or the route of an earlier one. It returns the ReadAhead for the others.
func admitEntries(entries []Entry) ([]route.Answer, *kube.ReadAhead) {
	answers, seen := make([]route.Answer, len(entries)), map[string]bool{}
	for i, e := range entries {
		id, err := e.id()
		if err == nil && seen[id] {
			err = route.Invalid.Errorf("this route stands twice in the batch")
		}
		if seen[id] = true; err != nil {
			answers[i].Problem = route.AsProblem(err)
		}
	}
	return answers, kube.NewReadAhead(slices.Collect(maps.Keys(seen)))
}

func (e Entry) id() (string, error) {
	switch {
	case e.Err != nil:
		return "", e.Err
	case e.Add == nil:
		about, err := e.Delete.Resolve(e.defaults())
		return about.ID, err
	}
	r, err := e.Add.Normalize(e.defaults())
	if err != nil {
		return "", err
	}
	return r.Identity().ID(), nil
}
