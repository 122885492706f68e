package probe

import (
	"context"
	"errors"
	"sync"
	"time"
)

// A proxy that reloads starts its new workers before it stops the old ones, and the kernel may give many
// connections in a row to either kind. So no number of answers shows that the old ones have gone, but time does.

// LingerTime outlasts the old workers. nginx gives them 100 ms, and a busy machine some more.
const LingerTime = 300 * time.Millisecond

var errUnsteady = passesSoon{errors.New("has only just come to give its answer, and may still have workers that give another")}

// IsUnsteady reports whether a fault is only that of Steady.
func IsUnsteady(err error) bool { return errors.Is(err, errUnsteady) }

// streak is how long a replica has passed a check, or been blocked.
type streak struct {
	since   time.Time
	blocked bool
}

// Steady returns a check whose verdict counts only if a replica gives it again after a time, which may be none.
// glance, if set, is a cheaper question for in between. Any fault starts the time anew.
func Steady(check Check, linger func(context.Context) time.Duration, glance func(context.Context, Replica) error) Check {
	var streaks sync.Map // by a replica's name, since they outlast a round
	return func(r Replica) Poll {
		poll := check(r)
		stored, _ := streaks.LoadOrStore(r.String(), new(streak))
		s := stored.(*streak)
		return func(ctx context.Context, thorough bool) (Seen, error) {
			wait := linger(ctx)
			if time.Since(s.since) < wait {
				if glance == nil || glance(ctx, r) == nil {
					return Seen{}, errUnsteady
				}
				*s = streak{}
			}
			seen, err := poll(ctx, thorough || !s.since.IsZero()) // the first may have been
			switch blocked := IsBlocked(err); {
			case wait == 0 || isHopeless(err):
			case err != nil && !blocked:
				*s = streak{}
			case s.since.IsZero() || s.blocked != blocked:
				*s = streak{time.Now(), blocked}
				return Seen{}, errUnsteady
			}
			return seen, err
		}
	}
}
