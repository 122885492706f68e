package gateway

import (
	"errors"
	"sync"
	"time"

	"github.com/liveroute/liveroute/kube/probe"
)

// doubtful is a fault that a replica which only lags, or has old workers, gives too. Once it has lasted, it stands for a worse one.
type doubtful struct {
	error
	worse error
}

func (d doubtful) Unwrap() error { return d.error }

// doubtTime is how long that takes.
const doubtTime = 2 * time.Second

// doubts holds since when each replica has given such a fault.
type doubts struct{ since sync.Map }

func (d *doubts) resolve(pod probe.Replica, fault error, now time.Time) error {
	var doubt doubtful
	if !errors.As(fault, &doubt) {
		d.since.Delete(pod.String())
		return fault
	}
	if since, _ := d.since.LoadOrStore(pod.String(), now); now.Sub(since.(time.Time)) >= doubtTime {
		return doubt.worse
	}
	return fault
}
