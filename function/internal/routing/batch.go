package routing

import (
	"context"
	"maps"
	"slices"

	"github.com/liveroute/liveroute/events/route"
	"github.com/liveroute/liveroute/function/internal/bounded"
	"github.com/liveroute/liveroute/internal/ahead"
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
	answers, ahead := s.admitEntries(entries)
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
			about, _ := e.about()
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
	answers, ahead := s.admitEntries(entries)
	ctx, wouldAdd := ahead.In(ctx), new(ledger)
	var open []int
	for i := range entries {
		if answers[i].Problem == nil {
			open = append(open, i)
		}
	}
	deletesFirst(open, func(i int) bool { return entries[i].Add == nil }, func(i int) {
		var p preview
		var err error
		if e := entries[i]; e.Add != nil {
			p, err = s.previewAdd(ctx, e.Request, *e.Add, wouldAdd)
		} else if p, err = s.previewDelete(ctx, e.Request, e.Delete); err == nil {
			wouldAdd.leave(p.result.ID)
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

// admitEntries answers the entries that name no route, or are at odds with an earlier one. It returns the ReadAhead for the others.
func (s *Service) admitEntries(entries []Entry) ([]route.Answer, *ahead.Reader) {
	answers, ids, hosts := make([]route.Answer, len(entries)), map[string]bool{}, map[route.Identity]bool{}
	for i, e := range entries {
		about, err := e.about()
		host := route.Identity{Class: about.Class, Protocol: about.Protocol, Host: about.Host}
		rival := host
		if class := s.Classes.Get(about.Class); class != nil && e.Add != nil {
			rival.Protocol = class.Rival(about.Route)
		}
		switch {
		case err != nil:
		case ids[about.ID]:
			err = route.Invalid.Errorf("this route stands twice in the batch")
		case rival != host && hosts[rival]:
			err = errRivals(about.Host)
		default:
			ids[about.ID], hosts[host] = true, hosts[host] || e.Add != nil
		}
		if err != nil {
			answers[i].Problem = route.AsProblem(err)
		}
	}
	return answers, ahead.For(slices.Collect(maps.Keys(ids)))
}

// about returns the route that an entry names.
func (e Entry) about() (route.Result, error) {
	switch {
	case e.Err != nil:
		return route.Result{}, e.Err
	case e.Add == nil:
		return e.Delete.Resolve(e.defaults())
	}
	r, err := e.Add.Normalize(e.defaults())
	if err != nil {
		return route.Result{}, err
	}
	return route.Result{ID: r.Identity().ID(), Route: r}, nil
}
