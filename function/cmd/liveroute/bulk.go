package main

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"slices"

	"golang.org/x/term"

	"github.com/liveroute/liveroute/events/route"
)

// sender is the client's Batch or PreviewBatch.
type sender func(context.Context, route.Batch, func(done int)) (route.BatchAnswer, error)

// outcome is an item with its answer.
type outcome struct {
	item
	route.Answer
}

// sendAll sends the items, with progress on standard error, and returns an outcome for each. Those that name a route to delete are deleted.
func sendAll(ctx context.Context, send sender, verb string, items []item) ([]outcome, error) {
	outcomes, bar := make([]outcome, len(items)), newProgress(verb, len(items))
	defer bar.end()
	sent := 0
	for _, first := range []bool{true, false} {
		var batch route.Batch
		var adds, deletes, forHub []int
		for i, it := range items {
			switch outcomes[i].item = it; {
			case it.first != first:
			case it.hub != nil:
				batch.AddForHub, forHub = append(batch.AddForHub, *it.hub), append(forHub, i)
			case it.deletes:
				batch.Delete, deletes = append(batch.Delete, it.ref), append(deletes, i)
			default:
				batch.Add, adds = append(batch.Add, it.route), append(adds, i)
			}
		}
		answer, err := send(ctx, batch, func(done int) { bar.show(sent + done) })
		places := slices.Concat(adds, deletes, forHub)
		for n, a := range slices.Concat(answer.Add, answer.Delete, answer.AddForHub) {
			outcomes[places[n]].Answer = a
		}
		if sent += batch.Len(); err != nil {
			return outcomes, err
		}
	}
	return outcomes, nil
}

// sift returns the outcomes that have a result. Unless something stopped the whole, it names the others on standard error, and sums them up in its error.
func sift(outcomes []outcome, stopped error) (passed []outcome, _ error) {
	var passing *route.Problem
	for _, o := range outcomes {
		if o.Result != nil {
			passed = append(passed, o)
		} else if o.Problem != nil && (stopped == nil || (o.Problem.Lasting() && o.Problem.Reason != route.Unauthenticated)) {
			fmt.Fprintf(os.Stderr, "%s: %s: %v\n", o.where(), o.Problem.Reason, o.Problem)
			if !o.Problem.Lasting() {
				passing = cmp.Or(passing, o.Problem)
			}
		}
	}
	switch failed := len(outcomes) - len(passed); {
	case stopped != nil || failed == 0:
		return passed, stopped
	case passing != nil:
		return passed, passing.Reason.Errorf("%d of %d routes failed; run the command again", failed, len(outcomes))
	default:
		return passed, route.Invalid.Errorf("%w", refusals{failed, len(outcomes)})
	}
}

func (it item) where() string {
	if it.place == "" {
		return it.String()
	}
	return it.place + ": " + it.String()
}

// refusals is the cause of a problem whose routes are each named on standard error.
type refusals struct{ refused, of int }

func (r refusals) Error() string { return fmt.Sprintf("%d of %d routes were refused", r.refused, r.of) }

func resultsOf(outcomes []outcome) []route.Result {
	results := make([]route.Result, len(outcomes))
	for i, o := range outcomes {
		results[i] = *o.Result
	}
	return results
}

// progress is a line that counts up on a terminal. Elsewhere, as in a log, it is a line for each step.
type progress struct {
	verb     string
	total    int
	terminal bool
}

// fewItems are done too soon to need any progress.
const fewItems = 10

func newProgress(verb string, total int) progress {
	p := progress{verb, total, total > fewItems && term.IsTerminal(int(os.Stderr.Fd()))} //nolint:gosec // a descriptor fits an int
	if p.terminal {
		p.show(0)
	}
	return p
}

func (p progress) show(done int) {
	if p.terminal {
		fmt.Fprintf(os.Stderr, "\r%s %d of %d", p.verb, done, p.total)
	} else if p.total > fewItems {
		fmt.Fprintf(os.Stderr, "%s %d of %d\n", p.verb, done, p.total)
	}
}

func (p progress) end() {
	if p.terminal {
		fmt.Fprintln(os.Stderr)
	}
}
