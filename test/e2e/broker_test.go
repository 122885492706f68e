package e2e

import (
	"bytes"
	"cmp"
	"context"
	"io"
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/cloudevents/sdk-go/v2/event"

	"github.com/liveroute/liveroute/events"
)

// broker follows the delivery rules that Knative Eventing publishes. It asks for
// replies and routes those that come on a 200, retries only some statuses, takes
// a body that is no event for a failure, and then gives up to a dead-letter list.
// It keeps no order, and may repeat and delay a delivery. Like Knative's default broker,
// it answers a sender only when all subscribers have, and gives up when the sender does.
type broker struct {
	e           *env
	url         string
	repeats     int           // at most this many more deliveries
	delay       time.Duration // at most this long before each
	noReply     bool          // deliver as a source does, which leaves the outcome to the sink
	dropReplies bool          // as under an EventPolicy that does not let a Trigger post
	down        atomic.Bool
	inFlight    atomic.Int32

	mu       sync.Mutex // guards the rest
	rng      *rand.Rand
	triggers []trigger
	accepted []event.Event
	dead     []event.Event
}

// trigger delivers the events whose type has a prefix to any one of its subscriber's URLs.
type trigger struct {
	prefix string
	urls   []string
	delivery
}

// delivery is the part of Knative's DeliverySpec that the broker follows.
type delivery struct {
	retries          int
	backoff, timeout time.Duration
	deadLetters      bool
}

func (e *env) newBroker(seed uint64) *broker {
	b := &broker{e: e, rng: rand.New(rand.NewPCG(seed, seed))}
	b.url = e.serve("127.0.0.1:0", func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		switch event, err := events.Read(r.Header, body); {
		case b.down.Load():
			w.WriteHeader(http.StatusServiceUnavailable)
		case err != nil:
			http.Error(w, err.Error(), http.StatusBadRequest)
		case !b.take(r.Context(), *event):
			w.WriteHeader(http.StatusInternalServerError)
		default:
			w.WriteHeader(http.StatusAccepted)
		}
	}).URL()
	return b
}

func (b *broker) subscribe(prefix string, urls ...string) {
	b.subscribeWith(delivery{retries: 10, backoff: 50 * time.Millisecond, deadLetters: true}, prefix, urls...)
}

func (b *broker) subscribeWith(d delivery, prefix string, urls ...string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.triggers = append(b.triggers, trigger{prefix, urls, d})
}

func (f *function) triggerURL() string { return f.url + "/?access_token=" + eventToken }

// publish posts an event, and does not wait for the answer.
func (b *broker) publish(e event.Event) {
	b.inFlight.Add(1)
	go func() {
		defer b.inFlight.Add(-1)
		b.take(b.e.Context(), e)
	}()
}

// take delivers an event, and reports whether each subscriber or the dead-letter list has it.
func (b *broker) take(ctx context.Context, e event.Event) bool {
	b.inFlight.Add(1)
	defer b.inFlight.Add(-1)
	var deliveries sync.WaitGroup
	var failed atomic.Bool
	b.mu.Lock()
	b.accepted = append(b.accepted, e)
	for _, t := range b.triggers {
		for i := b.rng.IntN(b.repeats + 1); i >= 0 && strings.HasPrefix(e.Type(), t.prefix); i-- {
			url, wait := t.urls[b.rng.IntN(len(t.urls))], time.Duration(b.rng.Int64N(int64(b.delay)+1))
			deliveries.Go(func() {
				if !b.deliver(ctx, e, t.delivery, url, wait) {
					failed.Store(true)
				}
			})
		}
	}
	b.mu.Unlock()
	deliveries.Wait()
	return !failed.Load()
}

func (b *broker) deliver(ctx context.Context, e event.Event, d delivery, url string, wait time.Duration) bool {
	for retry := range d.retries + 1 {
		select {
		case <-ctx.Done():
			return false
		case <-time.After(wait):
		}
		status := b.attempt(ctx, e, url, cmp.Or(d.timeout, time.Hour))
		if status/100 == 2 {
			return true
		}
		if !slices.Contains([]int{http.StatusNotFound, http.StatusRequestTimeout, http.StatusConflict, http.StatusTooManyRequests}, status) && status < 500 {
			break
		}
		wait = d.backoff << retry
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	if d.deadLetters && ctx.Err() == nil {
		b.dead = append(b.dead, e)
	}
	return d.deadLetters
}

func (b *broker) attempt(ctx context.Context, e event.Event, url string, timeout time.Duration) int {
	limited, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	req, _ := http.NewRequestWithContext(limited, http.MethodPost, url, bytes.NewReader(e.Data()))
	if req.Header, _ = events.Header(e); !b.noReply {
		req.Header.Set("Prefer", "reply")
	}
	resp, err := transport.RoundTrip(req)
	if err != nil {
		return http.StatusBadGateway
	}
	defer func() { _ = resp.Body.Close() }()
	body, _ := io.ReadAll(resp.Body)
	if resp.StatusCode/100 != 2 || len(body) == 0 {
		return resp.StatusCode
	}
	reply, err := events.Read(resp.Header, body)
	if err != nil {
		return http.StatusBadGateway
	}
	if resp.StatusCode == http.StatusOK && !b.noReply && !b.dropReplies && !b.take(ctx, *reply) {
		return http.StatusInternalServerError
	}
	return resp.StatusCode
}

// settle waits until nothing is being delivered, and returns the events accepted and the dead letters.
func (b *broker) settle() (accepted, dead []event.Event) {
	b.e.Helper()
	b.e.eventually(func() error { return is("deliveries in flight", b.inFlight.Load(), 0) })
	b.mu.Lock()
	defer b.mu.Unlock()
	return slices.Clone(b.accepted), slices.Clone(b.dead)
}

func newEvent(eventType string, at time.Time, data any) event.Event {
	e := event.New()
	e.SetID(uniqueName("request"))
	e.SetSource("/test")
	e.SetType(eventType)
	e.SetTime(at)
	e.SetDataContentType(event.ApplicationJSON)
	e.DataEncoded = encode(data)
	return e
}
