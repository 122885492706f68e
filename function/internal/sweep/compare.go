package sweep

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/liveroute/liveroute/function/internal/journal"
	"github.com/liveroute/liveroute/function/internal/routing"
	"github.com/liveroute/liveroute/kube/fair"
	"github.com/liveroute/liveroute/kube/probe"
	"github.com/liveroute/liveroute/kube/record"
)

const (
	// LossTime is between the two looks that a loss needs. It outlasts Traefik's default throttle.
	LossTime = 2500 * time.Millisecond
	// resumeWithin is how soon a sweep must follow one whose review was cut short, to carry on from there.
	resumeWithin = time.Minute
)

// verdict is what a review makes of the replicas' word on a route.
type verdict int

const (
	asAnnounced verdict = iota
	owed
	// unverified is for a route that some replicas serve as announced, while the others could not be asked.
	unverified
	unknown
)

// judge is told whether the route's last request may still be waiting for the replicas.
func judge(e journal.Entry, rec *record.Record, report probe.Report, recent bool) verdict {
	ready := journal.Ready(rec.Active.ID)
	switch {
	case report.Passed() && e.Owes(ready):
		return owed
	case report.Refuted && e.MayBeReady() && recent && report.Confirmed > 0 && e.Said != ready:
		return unknown // the other replicas may still serve the revision before
	case report.Refuted && e.MayBeReady():
		return owed
	case report.Passed() || report.Refuted:
		return asAnnounced
	case report.Unfinished || report.Total == 0:
		return unknown
	case !report.Unasked && !e.MayBeReady(): // it cannot be shown to be ready
		return asAnnounced
	case report.Confirmed > 0 && !e.Owes(ready):
		return unverified
	}
	return unknown
}

// progress is how far a review has come with each revision. It is the zero time for one that is done, and otherwise when that was first refuted.
type progress map[string]time.Time

// comparison is the part of a review that asks the replicas.
type comparison struct {
	*pass
	req      routing.Request
	scope    string
	entries  *journal.Copy
	progress progress
	cutShort bool
	// repairing is set if the sweep has worked on routes, so that one which is not ready may be so before the next carries on.
	repairing bool
}

// compare looks at all routes without a write, and again at those that seem to differ from their last event.
func (p *pass) compare(ctx context.Context, req routing.Request, scope string, entries *journal.Copy, routes []*record.Record, repairing bool) {
	c, key := &comparison{pass: p, req: req, scope: scope, entries: entries, progress: progress{}, repairing: repairing}, [2]string{req.Tenant.Name, scope}
	before, _ := p.reviewed.Get(key)
	maps.Copy(c.progress, before)
	var unseen, suspects []*record.Record
	for _, rec := range shuffled(routes) {
		if at, seen := c.progress[rec.Active.ID]; !seen {
			unseen = append(unseen, rec)
		} else if !at.IsZero() {
			suspects = append(suspects, rec)
		}
	}
	c.announce(ctx, suspects)
	suspects = nil
	for _, f := range c.look(ctx, unseen, true) {
		if suspects = append(suspects, f.Record); f.Report.Refuted {
			c.progress[f.Record.Active.ID] = time.Now()
		}
	}
	c.announce(ctx, suspects)
	if p.reviewed.Delete(key); c.cutShort {
		p.reviewed.Set(key, c.progress, resumeWithin)
	}
}

// look returns the routes that differ from their last event. readOnly is as in probe.Serves.
func (c *comparison) look(ctx context.Context, routes []*record.Record, readOnly bool) (differ []routing.Finding) {
	ctx, cancel := fair.Within(ctx, fair.Share(0.7))
	defer cancel()
	reports, err := c.Routing.Catalog.Reports(ctx, routes, readOnly)
	if c.tally.noteFailure(scopeName(c.scope), "", err); err != nil {
		c.cutShort = true
		return nil
	}
	for _, rec := range routes {
		switch report := reports[rec.Active.ID]; judge(c.entries.Get(rec.ID), rec, report, time.Since(rec.Stamp) < c.Settings.Timeout) {
		case asAnnounced:
			if delete(c.progress, rec.Active.ID); report.Passed() || !c.repairing {
				c.progress[rec.Active.ID] = time.Time{}
			}
		case owed:
			differ = append(differ, routing.Finding{Record: rec, Report: report})
		case unverified:
			c.progress[rec.Active.ID] = time.Time{}
			c.tally.noteWarning(scopeName(rec.Namespace), nameOf(rec), errors.New(report.Detail))
		case unknown:
			if report.Unfinished {
				c.leave(rec)
			} else {
				c.tally.noteFailure(scopeName(rec.Namespace), nameOf(rec), errors.New(report.Detail))
			}
		}
	}
	return differ
}

func (c *comparison) leave(rec *record.Record) {
	c.cutShort = true
	c.tally.noteFailure(scopeName(rec.Namespace), nameOf(rec), errors.New("there was no time to finish asking the replicas"))
}

// announce checks routes in full, and announces what they are. A loss needs an earlier look that refuted the route too.
func (c *comparison) announce(ctx context.Context, suspects []*record.Record) {
	var latest time.Time
	for _, rec := range suspects {
		if at := c.progress[rec.Active.ID]; at.After(latest) {
			latest = at
		}
	}
	pause, cancel := fair.Within(ctx, func(left time.Duration) time.Duration { return min(left/2, time.Until(latest.Add(LossTime))) })
	<-pause.Done()
	cancel()
	for some := range slices.Chunk(suspects, toldAtOnce) {
		findings := slices.DeleteFunc(c.look(ctx, some, false), func(f routing.Finding) bool {
			first := f.Report.Refuted && c.progress[f.Record.Active.ID].IsZero()
			if first {
				c.progress[f.Record.Active.ID] = time.Now()
				c.leave(f.Record)
			}
			return first
		})
		for i, err := range c.Routing.AnnounceFindings(ctx, c.req, findings) {
			rec := findings[i].Record
			if c.tally.noteFailure(scopeName(rec.Namespace), nameOf(rec), err); err == nil {
				c.progress[rec.Active.ID] = time.Time{}
			}
			if findings[i].Report.Refuted && !routing.Yielded(err) {
				c.tally.noteWarning(scopeName(rec.Namespace), nameOf(rec), errors.New("it is lost: "+findings[i].Report.Detail))
			}
		}
	}
}
