package rest

import (
	"context"

	"golang.org/x/sync/semaphore"

	"github.com/liveroute/liveroute/events/route"
	"github.com/liveroute/liveroute/function/internal/notes"
	"github.com/liveroute/liveroute/function/internal/routing"
	"github.com/liveroute/liveroute/function/internal/web"
	"github.com/liveroute/liveroute/kube/fair"
)

const (
	// fewEntries weigh no more than a few single requests, and so wait for no other tenant's batch.
	fewEntries = 8
	// largeEntries is how many entries that name the largest routes take as much memory as a full batch of ordinary ones.
	largeEntries = 125
)

// NewBatchBudget returns what all of an instance's batches share: room for three full ones, of which a tenant can have one.
func NewBatchBudget() *semaphore.Weighted { return semaphore.NewWeighted(3 * largeEntries) }

func (d Door) batch(ctx context.Context, call *web.Call) error {
	options, err := call.Options()
	if err != nil {
		return err
	}
	done, err := fair.Turn(ctx, "batch")
	if err != nil {
		return err
	}
	defer done()
	body, err := call.ReadBody(ctx)
	if err != nil {
		return err
	}
	batch, err := route.ParseBatch(body)
	if err != nil {
		return err
	}
	if weight := int64(min(len(batch.Add)+len(batch.Delete)+len(batch.AddForHub), largeEntries)); weight > fewEntries {
		if d.Batches.Acquire(ctx, weight) != nil {
			return route.Unavailable.Errorf("too many batches came before this one; send it again")
		}
		defer d.Batches.Release(weight)
	}
	var entries []routing.Entry
	for _, raw := range batch.Add {
		r, err := route.Parse(raw)
		entries = append(entries, routing.Entry{Request: web.RestoreHubOrigin(call.RouteRequest(), r), Add: &r, Err: err})
	}
	for _, raw := range batch.Delete {
		ref, err := route.ParseRef(raw)
		entries = append(entries, routing.Entry{Request: call.RouteRequest(), Delete: ref, Err: err})
	}
	forHub := len(entries)
	entries = append(entries, d.HubEntries(ctx, call, batch.AddForHub)...)

	var answers []route.Answer
	if options.DryRun {
		answers = d.Routing.PreviewBatch(ctx, entries)
	} else {
		answers = d.Routing.Batch(ctx, entries)
		d.noteServed(ctx, call, entries[forHub:], answers[forHub:])
	}
	call.NoteAnswers(answers)
	return call.Stream(func(out *web.Stream) error {
		list := func(opening string, answers []route.Answer) {
			out.Text(opening)
			for _, answer := range answers {
				_ = out.Item(answer) // the stream keeps its error
			}
		}
		list(`{"add":[`, answers[:len(batch.Add)])
		list(`],"delete":[`, answers[len(batch.Add):forHub])
		list(`],"addForHub":[`, answers[forHub:])
		out.Text("]}")
		return nil
	})
}

// noteServed notes that a Hub's routes which were added are no longer held.
func (d Door) noteServed(ctx context.Context, call *web.Call, entries []routing.Entry, answers []route.Answer) {
	var served []notes.HeldRoute
	for i, e := range entries {
		if answers[i].Problem == nil {
			served = append(served, notes.HeldRoute{Key: e.Source})
		}
	}
	if err := d.Held.Note(ctx, call.Tenant, served...); err != nil {
		call.Note("unregistered", err.Error())
	}
}
