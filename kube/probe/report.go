package probe

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
	"sync"

	"github.com/liveroute/liveroute/events/route"
)

// Seen is how replicas passed.
type Seen struct {
	By route.Evidence
	// MissingEvidence says why some evidence could not be had.
	MissingEvidence string
	Warnings        route.Warnings
	// HungUp is set if a passthrough route's backends all refuse connections, so that no handshake has shown any.
	HungUp bool
}

// And returns what holds for two sets of replicas together.
func (s Seen) And(other Seen) Seen {
	return Seen{s.By & other.By, cmp.Or(s.MissingEvidence, other.MissingEvidence), s.Warnings.With(other.Warnings...), s.HungUp || other.HungUp}
}

// Blocked marks the fault of a replica that has all it was given, so that only
// someone else's change can make it pass.
func Blocked(err error) error { return blocked{err} }

type blocked struct{ error }

// IsBlocked reports whether a fault was marked by Blocked.
func IsBlocked(err error) bool { return errors.As(err, new(blocked)) || errors.As(err, new(unfit)) }

// Refuted marks a fault that a client meets too, as a blocked one is.
func Refuted(err error) error {
	if err == nil {
		return nil
	}
	return refuted{err}
}

type refuted struct{ error }

func (r refuted) Unwrap() error { return r.error }

// Undecided marks a fault that shows only that a replica could not be asked, even if it is blocked.
func Undecided(err error) error { return undecided{err} }

type undecided struct{ error }

func (u undecided) Unwrap() error { return u.error }

func isUndecided(err error) bool { return errors.As(err, new(undecided)) }

func isRefuted(err error) bool {
	return errors.As(err, new(refuted)) || (IsBlocked(err) && !isUndecided(err))
}

// Hopeless marks a fault that no waiting will mend, such as a proxy's refusal of the route.
func Hopeless(err error) error { return hopeless{err} }

type hopeless struct{ error }

func (h hopeless) Unwrap() error { return h.error }

func isHopeless(err error) bool { return errors.As(err, new(hopeless)) || errors.As(err, new(unfit)) }

// Unfit marks a fault of the proxy's set-up, which is both Blocked and Hopeless.
func Unfit(err error) error { return unfit{err} }

type unfit struct{ error }

// Unsupported marks the fault of a route that asks for something that the proxy cannot do. It stands for itself, without a replica's name.
func Unsupported(err error) error { return Hopeless(Refuted(unsupported{err})) }

type unsupported struct{ error }

// passesSoon marks the fault of a replica that only needs a moment, as for a sentinel that was just written. Even a single look waits for that.
type passesSoon struct{ error }

// These begin a warning that passes on what a controller says of a route, and one about the class's login.
const (
	InTheStatus = "in the status of the "
	OfTheLogin  = "the login "
)

// Report is the outcome of a Check on all replicas.
type Report struct {
	route.Replicas
	// Seen is set if all of them passed.
	Seen
	// Detail says why not all of them passed.
	Detail string
	// Blocked is set if some did not pass, and each of those is blocked.
	Blocked bool
	// Refuted is set if a client may not arrive, by the word of a replica or of the API server.
	Refuted bool
	// Unsupported is set if Detail is a fault that is marked so.
	Unsupported bool
	// Unasked is set if a replica could not be asked.
	Unasked bool
	// LostPod is set if the route does not lead to one of its pods.
	LostPod bool
	// Unfinished is set if the time ran out before there was a verdict.
	Unfinished bool

	hopeless, passesSoon bool
}

// Passed reports whether there are replicas and all of them passed.
func (r Report) Passed() bool { return r.Total > 0 && r.Confirmed == r.Total }

// Unfit reports whether the fault is one that Unfit has marked.
func (r Report) Unfit() bool { return r.Blocked && r.hopeless }

// Ask puts one question to some replicas at once, and sums up their answers.
func (p *Prober) Ask(replicas []Replica, question func(int, Replica) (Seen, error)) Report {
	seen, errs := make([]Seen, len(replicas)), make([]error, len(replicas))
	var wg sync.WaitGroup
	for i, r := range replicas {
		wg.Go(func() { seen[i], errs[i] = question(i, r) })
	}
	wg.Wait()

	var faults []string
	report := Report{Seen: seen[0], Blocked: true, passesSoon: true}
	for i, err := range errs {
		if report.Seen = report.And(seen[i]); err != nil {
			faults = append(faults, fmt.Sprintf("%s replica %s %v", p.Program, replicas[i], err))
			report.Blocked, report.hopeless = report.Blocked && IsBlocked(err), report.hopeless || isHopeless(err)
			report.Refuted, report.Unasked = report.Refuted || isRefuted(err), report.Unasked || isUndecided(err)
			report.passesSoon = report.passesSoon && errors.As(err, new(passesSoon))
		}
	}
	report.Replicas = route.Replicas{Confirmed: len(replicas) - len(faults), Total: len(replicas)}
	if report.Passed() {
		report.Blocked, report.passesSoon = false, false
		return report
	}
	report.Seen, report.Detail = Seen{}, JoinSome(faults, 3)
	if cause := (unsupported{}); errors.As(errors.Join(errs...), &cause) {
		report.Unsupported, report.Blocked, report.Detail = true, false, cause.Error()
	}
	return report
}

// JoinSome words the first few faults, and counts the rest.
func JoinSome(faults []string, most int) string {
	if more := len(faults) - most; more > 0 {
		faults = append(faults[:most:most], fmt.Sprintf("and %d more", more))
	}
	return strings.Join(faults, "; ")
}
