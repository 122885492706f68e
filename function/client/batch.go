package client

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"time"

	"github.com/liveroute/liveroute/events/route"
)

const (
	// writeAtOnce leaves a request most of its time to wait for a large table.
	writeAtOnce = 500
	bytesAtOnce = route.MaxBody / 2
	// What a request has room for beside that, to carry failed deletes along.
	carryAtOnce      = route.MaxBatch - writeAtOnce
	carryBytesAtOnce = route.MaxBody / 4
)

// Batch adds and deletes any number of routes, with the same promises as one by one, and much sooner. It sends
// several requests if it must. progress may be nil.
//
// Each entry gets an answer. The error is for what stopped the whole, such as an outage or a bad token.
func (c *Client) Batch(ctx context.Context, b route.Batch, progress func(done int)) (route.BatchAnswer, error) {
	return (&batching{Client: c, atOnce: writeAtOnce, progress: progress}).run(ctx, b)
}

// PreviewBatch returns what Batch would do, and changes nothing.
func (c *Client) PreviewBatch(ctx context.Context, b route.Batch, progress func(done int)) (route.BatchAnswer, error) {
	return (&batching{Client: c, atOnce: route.MaxBatch, progress: progress, dryRun: true}).run(ctx, b)
}

// batching is one call of Batch or PreviewBatch.
type batching struct {
	*Client
	dryRun   bool
	atOnce   int
	progress func(done int)
}

// entry is one of a batch's, with the place for its answer.
type entry struct {
	list   string
	text   json.RawMessage
	answer *route.Answer
}

func entriesOf[T any](list string, values []T, answers *[]route.Answer) (entries []entry) {
	*answers = make([]route.Answer, len(values))
	for i, value := range values {
		var body any = value
		if r, is := body.(route.Route); is {
			body = toSend(r)
		}
		text, err := route.Marshal(body)
		if err != nil {
			(*answers)[i].Problem = route.Invalid.Errorf("%w", err)
			continue
		}
		(*answers)[i].Problem = route.Unavailable.Errorf("it was not sent, or got no answer")
		entries = append(entries, entry{list, text, &(*answers)[i]})
	}
	return entries
}

func (e entry) settled() bool { return e.answer.Problem == nil || e.answer.Problem.Lasting() }

func (e entry) deletes() bool { return e.list == "delete" }

// fitting returns how many of the first entries fit in a request. One always does.
func fitting(entries []entry, most, mostBytes int) int {
	size := 0
	for n, e := range entries {
		if size += len(e.text); n == most || (n > 0 && size > mostBytes) {
			return n
		}
	}
	return len(entries)
}

func (b *batching) run(ctx context.Context, batch route.Batch) (answer route.BatchAnswer, _ error) {
	// Deletes come first, since they may make room under a quota.
	all := slices.Concat(
		entriesOf("delete", batch.Delete, &answer.Delete),
		entriesOf("add", batch.Add, &answer.Add),
		entriesOf("addForHub", batch.AddForHub, &answer.AddForHub),
	)
	for sent := 0; sent < len(all); {
		end := sent + fitting(all[sent:], b.atOnce, bytesAtOnce)
		carried, err := b.toCarry(all[:sent], all[sent:end])
		if err == nil {
			err = b.settle(ctx, all[sent:end], carried)
		}
		if err != nil {
			return answer, err
		}
		if sent = end; b.progress != nil {
			b.progress(batch.Len() - len(all[sent:]))
		}
	}
	return answer, nil
}

// toCarry returns the earlier deletes that still fail, if adds are next. Only beside those does the function
// answer an add that is over a quota with a passing fault, and not with a refusal that nobody would send again.
func (b *batching) toCarry(earlier, next []entry) (failed []entry, _ error) {
	if b.dryRun || next[len(next)-1].deletes() {
		return nil, nil
	}
	for _, e := range earlier {
		if e.deletes() && !e.settled() {
			failed = append(failed, e)
		}
	}
	if fitting(failed, carryAtOnce, carryBytesAtOnce) < len(failed) {
		return nil, failed[0].answer.Problem // so many are an outage
	}
	return failed, nil
}

// settle sends some entries, and again those that meet a passing fault. If all meet one to the end, that is an outage.
// The carried ones go along for as long as they fail, but have had their retries, and cause no more.
func (b *batching) settle(ctx context.Context, entries, carried []entry) error {
	open := slices.Clone(entries)
	for vain := 0; len(open) > 0 && vain <= b.http.RetryMax; {
		carried = slices.DeleteFunc(carried, entry.settled)
		err := b.send(ctx, slices.Concat(carried, open))
		switch before := len(open); {
		case route.Is(err, route.TooLarge) && len(open) == 1:
			open[0].answer.Problem = route.AsProblem(err)
			return nil
		case err != nil:
			return err
		default:
			if open = slices.DeleteFunc(open, entry.settled); len(open) == before || vain == 0 {
				vain++
			}
			if len(open) > 0 && vain <= b.http.RetryMax {
				b.pause(ctx, vain)
			}
		}
	}
	if len(open) == len(entries) {
		return open[0].answer.Problem
	}
	return nil
}

func (b *batching) send(ctx context.Context, entries []entry) error {
	lists, q := map[string][]json.RawMessage{}, url.Values{}
	for _, e := range entries {
		lists[e.list] = append(lists[e.list], e.text)
	}
	if b.dryRun {
		q = dry(q)
	}
	answers, err := call[map[string][]route.Answer](ctx, b.Client, http.MethodPost, "/v1/batch", q, lists)
	if err != nil {
		return err
	}
	for _, e := range entries {
		if len(answers[e.list]) == 0 || !b.plausible(e, answers[e.list][0]) {
			return fmt.Errorf("%s answered a batch, but not as liveroute does", b.url)
		}
		*e.answer, answers[e.list] = answers[e.list][0], answers[e.list][1:]
	}
	return nil
}

func (b *batching) plausible(e entry, a route.Answer) bool {
	return a.Problem != nil || (a.Result != nil && (b.dryRun || e.list != "add" || a.Result.Status.State == route.Ready))
}

func (b *batching) pause(ctx context.Context, attempt int) {
	select {
	case <-ctx.Done():
	case <-time.After(b.http.Backoff(b.http.RetryWaitMin, b.http.RetryWaitMax, attempt-1, nil)):
	}
}
