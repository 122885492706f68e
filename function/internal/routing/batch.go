package routing

import (
	"context"
	"errors"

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

// Batch is Add or Delete for each entry, with one wait for all that fit in a room.
func (s *Service) Batch(ctx context.Context, entries []Entry) []route.Answer {
	answers, open := s.admitEntries(entries)
	for len(open) > 0 {
		open = s.carryOutPart(ctx, open, answers)
	}
	return answers
}

// carryOutPart answers the entries, and returns those that found no room.
func (s *Service) carryOutPart(ctx context.Context, open []admitted, answers []route.Answer) (left []admitted) {
	reader, part := readerFor(open), new(room)
	changes, outcomes := make([]change, len(open)), make([]Outcome, len(open))
	for n, e := range open {
		if e.Add != nil {
			changes[n] = &adding{Service: s, req: e.Request, in: *e.Add, out: &outcomes[n], ahead: reader}
		} else {
			changes[n] = s.deleting(e.Request, e.about, &outcomes[n])
		}
	}
	limits := together
	if len(changes) == 1 {
		limits = alone
	}
	for n, err := range s.carryOut(ctx, limits, part, changes...) {
		if errors.Is(err, errNoRoom) {
			left = append(left, open[n])
		} else {
			answers[open[n].place] = answerOf(outcomes[n].Action, outcomes[n].Result, err)
		}
	}
	return left
}

// PreviewBatch returns what Batch would do. Its adds count against the quotas together.
func (s *Service) PreviewBatch(ctx context.Context, entries []Entry) []route.Answer {
	answers, open := s.admitEntries(entries)
	ctx, wouldAdd := readerFor(open).In(ctx), new(ledger)
	deletesFirst(open, func(e admitted) bool { return e.Add == nil }, func(e admitted) {
		var p preview
		var err error
		if e.Add != nil {
			p, err = s.previewAdd(ctx, e.Request, *e.Add, wouldAdd)
		} else if p, err = s.previewDelete(ctx, e.Request, e.Delete); err == nil {
			wouldAdd.leave(p.result.ID)
		}
		answers[e.place] = answerOf(p.action, p.result, err)
	})
	return answers
}

func answerOf(action string, result route.Result, err error) route.Answer {
	if err != nil {
		return route.Answer{Problem: route.AsProblem(err)}
	}
	return route.Answer{Action: action, Result: &result}
}

// admitted is an entry that is yet to be answered.
type admitted struct {
	Entry
	place int
	about route.Result
}

func readerFor(entries []admitted) *ahead.Reader {
	ids := make([]string, len(entries))
	for i, e := range entries {
		ids[i] = e.about.ID
	}
	return ahead.For(ids)
}

// admitEntries answers the entries that name no route, or are at odds with an earlier one, and returns the others.
func (s *Service) admitEntries(entries []Entry) (answers []route.Answer, open []admitted) {
	answers = make([]route.Answer, len(entries))
	ids, hosts := map[string]bool{}, map[route.Identity]bool{}
	for i, e := range entries {
		about, err := e.resolve()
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
			open = append(open, admitted{e, i, about})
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
		return e.Delete.Resolve(e.defaults())
	}
	r, err := e.Add.Normalize(e.defaults())
	if err != nil {
		return route.Result{}, err
	}
	return route.Result{ID: r.Identity().ID(), Route: r}, nil
}
