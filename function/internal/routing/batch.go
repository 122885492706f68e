package routing

import (
	"context"
	"errors"
	"slices"

	"github.com/liveroute/liveroute/events/route"
	"github.com/liveroute/liveroute/kube/fair"
	"github.com/liveroute/liveroute/kube/record"
)

// Entry is one entry of a batch: a route to add, or one to delete.
type Entry struct {
	Request
	Add    *route.Route
	Delete route.Ref
	// Err is set for an entry that its door has refused.
	Err error
}

// batchLimits keeps the entries that cannot be written or confirmed from using up the time of the rest.
var batchLimits = timeLimits{fair.Share(0.6), fair.Share(0.5)}

// Batch is Add or Delete for each entry, with one wait for all that fit in a memory budget.
func (s *Service) Batch(ctx context.Context, entries []Entry) []route.Answer {
	answers := s.inParts(entries, func(open []admitted, ahead *Service, budget *memoryBudget) {
		changes, outcomes := make([]change, len(open)), make([]Outcome, len(open))
		for n, e := range open {
			if e.Add != nil {
				changes[n] = &adding{Service: s, req: e.Request, in: *e.Add, out: &outcomes[n], first: ahead}
			} else {
				changes[n] = s.deleting(e.Request, e.about, &outcomes[n], len(open) == 1)
			}
		}
		limits := batchLimits
		if len(changes) == 1 {
			limits = singleLimits
		}
		for n, err := range s.carryOut(ctx, limits, budget, changes...) {
			if open[n].Add != nil {
				s.countAdd(open[n].Request, outcomes[n], err)
			}
			open[n].settle(outcomes[n].Action, outcomes[n].Result, err)
		}
	})
	blameFailedDeletes(entries, answers)
	return answers
}

// blameFailedDeletes has an add sent again if a delete that is to be sent again may be all that stood in its way.
func blameFailedDeletes(entries []Entry, answers []route.Answer) {
	anyFailed := false
	for i, e := range entries {
		anyFailed = anyFailed || (e.Add == nil && answers[i].Problem != nil && !answers[i].Problem.Lasting())
	}
	for i, e := range entries {
		if p := answers[i].Problem; anyFailed && e.Add != nil && p != nil && (p.Reason == route.Conflict || errors.As(p, new(quotaError))) {
			answers[i].Problem = route.Unavailable.Errorf("a delete of this batch has failed, so send both again; until then, %s", p.Detail)
		}
	}
}

// PreviewBatch returns what Batch would do. Its adds count against the quotas together.
func (s *Service) PreviewBatch(ctx context.Context, entries []Entry) []route.Answer {
	wouldAdd := new(ledger)
	return s.inParts(entries, func(open []admitted, s *Service, budget *memoryBudget) {
		deletesFirst(open, func(e admitted) bool { return e.Add == nil }, func(e admitted) {
			var p preview
			var err error
			if e.Add != nil {
				p, err = s.previewAdd(ctx, e.Request, *e.Add, wouldAdd, budget)
			} else if p, err = s.previewDelete(ctx, e.Request, e.Delete); err == nil {
				wouldAdd.leave(p.result.ID)
			}
			e.settle(p.action, p.result, err)
		})
	})
}

// inParts calls part with the entries that have no answer yet, and a service that reads ahead for them, until all have one.
func (s *Service) inParts(entries []Entry, part func([]admitted, *Service, *memoryBudget)) []route.Answer {
	answers, open := s.admitEntries(entries)
	for len(open) > 0 {
		records := make([]*record.Record, len(open))
		for i, e := range open {
			records[i] = &record.Record{ID: e.about.ID}
		}
		part(open, s.readingAhead(records), new(memoryBudget))
		open = slices.DeleteFunc(open, func(e admitted) bool { return *e.answer != route.Answer{} })
	}
	return answers
}

// admitted is an entry that is yet to be answered.
type admitted struct {
	Entry
	about  route.Result
	answer *route.Answer
}

// settle gives the entry its answer, unless it was over the budget.
func (e admitted) settle(action string, result route.Result, err error) {
	if err == nil {
		*e.answer = route.Answer{Action: action, Result: &result}
	} else if !errors.Is(err, errOverBudget) {
		e.answer.Problem = route.AsProblem(err)
	}
}

// admitEntries answers the entries that name no route, or are at odds with an earlier one, and returns the others.
func (s *Service) admitEntries(entries []Entry) (answers []route.Answer, open []admitted) {
	answers = make([]route.Answer, len(entries))
	ids, hosts := map[string]bool{}, map[route.Identity]bool{}
	for i, e := range entries {
		about, err := e.resolve()
		host := route.Identity{Class: about.Class, Protocol: about.Protocol, Host: about.Host}
		rival := host
		if class := s.Settings.Classes[about.Class]; class != nil && e.Add != nil {
			rival.Protocol = class.Renderer.Rival(about.Route)
		}
		switch {
		case err != nil:
		case ids[about.ID]:
			err = route.Invalid.Errorf("this route stands twice in the batch")
		case rival != host && hosts[rival]:
			err = errRivals(about.Host)
		default:
			ids[about.ID], hosts[host] = true, hosts[host] || e.Add != nil
			open = append(open, admitted{e, about, &answers[i]})
		}
		if err != nil {
			answers[i].Problem = route.AsProblem(err)
		}
	}
	return answers, open
}

// resolve returns the route that an entry names.
func (e Entry) resolve() (route.Result, error) {
	switch {
	case e.Err != nil:
		return route.Result{}, e.Err
	case e.Add == nil:
		return e.Delete.Resolve(e.Tenant.Defaults())
	}
	r, err := e.Add.Normalize(e.Tenant.Defaults())
	if err != nil {
		return route.Result{}, err
	}
	return route.Result{ID: r.Identity().ID(), Route: r}, nil
}
