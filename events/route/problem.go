package route

import (
	"errors"
	"fmt"
	"net/http"
	"slices"
)

// Reason classifies a Problem.
type Reason string

// The reasons for which a request fails.
const (
	Invalid         Reason = "Invalid"
	Unauthenticated Reason = "Unauthenticated"
	Forbidden       Reason = "Forbidden"
	NotFound        Reason = "NotFound"
	Conflict        Reason = "Conflict"
	Superseded      Reason = "Superseded"
	TooLarge        Reason = "TooLarge"
	NotConfirmed    Reason = "NotConfirmed"
	Unavailable     Reason = "Unavailable"
)

// Status returns the HTTP status that goes with the reason.
func (r Reason) Status() int {
	switch r {
	case Invalid:
		return http.StatusBadRequest
	case Unauthenticated:
		return http.StatusUnauthorized
	case Forbidden:
		return http.StatusForbidden
	case NotFound:
		return http.StatusNotFound
	case Conflict, Superseded:
		return http.StatusConflict
	case TooLarge:
		return http.StatusRequestEntityTooLarge
	default:
		return http.StatusServiceUnavailable
	}
}

// Errorf returns a Problem with this reason. It wraps as fmt.Errorf does.
func (r Reason) Errorf(format string, args ...any) *Problem {
	err := fmt.Errorf(format, args...)
	return &Problem{
		Title:  http.StatusText(r.Status()),
		Status: r.Status(),
		Detail: err.Error(),
		Reason: r,
		cause:  err,
	}
}

// Problem is an error as RFC 9457 puts it on the wire.
type Problem struct {
	Title  string `json:"title"`
	Status int    `json:"status"`
	Detail string `json:"detail"`
	Reason Reason `json:"reason"`
	// Field leads to the faulty part of the input by keys and indexes, such as destinations, 1, weight.
	// It is empty if the whole is at fault. It is not sent, since Detail names the field too.
	Field []string `json:"-"`

	cause error
}

func (p *Problem) Error() string { return p.Detail }

func (p *Problem) Unwrap() error { return p.cause }

// WithStatus gives the problem a more exact HTTP status than its reason's.
func (p *Problem) WithStatus(status int) *Problem {
	p.Status, p.Title = status, http.StatusText(status)
	return p
}

// In puts the problem within a field, ahead of the steps that it has already.
func (p *Problem) In(steps ...string) *Problem {
	p.Field = slices.Concat(steps, p.Field)
	return p
}

// inField is Problem.In for any error, or none.
func inField(err error, steps ...string) error {
	if err == nil {
		return nil
	}
	return AsProblem(err).In(steps...)
}

// Lasting reports whether the same request would be refused again.
func (p *Problem) Lasting() bool { return p.Status < http.StatusInternalServerError }

// AsProblem returns the Problem in err, which must not be nil.
// An error that nobody classified is a passing fault.
func AsProblem(err error) *Problem {
	var p *Problem
	if errors.As(err, &p) {
		return p
	}
	return Unavailable.Errorf("%w", err)
}

// Is reports whether err is a Problem with the given reason.
func Is(err error, reason Reason) bool {
	return err != nil && AsProblem(err).Reason == reason
}

// Quote renders a caller's text for a message: escaped, and cut short.
func Quote(s string) string {
	const most = 80
	if len(s) > most {
		return fmt.Sprintf("%q...", s[:most])
	}
	return fmt.Sprintf("%q", s)
}
