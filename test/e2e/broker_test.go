package e2e

import (
	"bytes"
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
// It keeps no order, and may repeat and delay a delivery.
type broker struct {
	e        *env
	url      string
	repeats  int           // at most this many more deliveries
	delay    time.Duration // at most this long before each
	noReply  bool          // deliver as a source does, which leaves the outcome to the sink
	down     atomic.Bool
	inFlight atomic.Int32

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
		default:
			b.publish(*event)
			w.WriteHeader(http.StatusAccepted)
		}
	}).URL()
	return b
}

func (b *broker) subscribe(prefix string, urls ...string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.triggers = append(b.triggers, trigger{prefix, urls})
}

func (f *function) triggerURL() string { return f.url + "/?access_token=" + eventToken }

func (b *broker) publish(e event.Event) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.accepted = append(b.accepted, e)
	for _, t := range b.triggers {
		for i := b.rng.IntN(b.repeats + 1); i >= 0 && strings.HasPrefix(e.Type(), t.prefix); i-- {
			b.inFlight.Add(1)
			go b.deliver(e, t.urls[b.rng.IntN(len(t.urls))], time.Duration(b.rng.Int64N(int64(b.delay)+1)))
		}
	}
}

func (b *broker) deliver(e event.Event, url string, wait time.Duration) {
	defer b.inFlight.Add(-1)
	for retry := range 11 {
		select {
		case <-b.e.Context().Done():
			return
		case <-time.After(wait):
		}
		status := b.attempt(e, url)
		if status/100 == 2 {
			return
		}
		if !slices.Contains([]int{http.StatusNotFound, http.StatusRequestTimeout, http.StatusConflict, http.StatusTooManyRequests}, status) && status < 500 {
			break
		}
		wait = 50 * time.Millisecond << retry
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	b.dead = append(b.dead, e)
}

func (b *broker) attempt(e event.Event, url string) int {
	req, _ := http.NewRequestWithContext(b.e.Context(), http.MethodPost, url, bytes.NewReader(e.Data()))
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
	if resp.StatusCode == http.StatusOK && !b.noReply {
		b.publish(*reply)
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
