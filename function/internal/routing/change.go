package routing

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/liveroute/liveroute/events/route"
	"github.com/liveroute/liveroute/kube"
	"github.com/liveroute/liveroute/kube/fair"
)

// change is a request's add or delete. If either method's error is a conflict, it begins again with write.
type change interface {
	// write reads the route's record, and plans and writes on that.
	write(ctx context.Context, budget *memoryBudget) (*job, error)
	// conclude takes the job back once that has come to its end.
	conclude(j *job) error
}

// timeLimits say how much of the time that is left the writes may take, and each wait.
type timeLimits struct{ write, wait fair.Limit }

var singleLimits = timeLimits{fair.Share(1), UntilAnswer}

// errTerminating is the conflict with a record that Kubernetes is deleting, which a finalizer can draw out.
var errTerminating = fmt.Errorf("%w, with a delete", kube.ErrConflict)

// terminatingGrace is how long such a record may hold up the other changes of its batch.
const terminatingGrace = time.Second

// carryOut writes all changes before it waits for any, and then confirms and announces them together. It returns an error for each.
// Only a change's first attempt counts against the budget, since it would lose its place among the route's requests if it began anew in a later part.
func (s *Service) carryOut(ctx context.Context, limits timeLimits, budget *memoryBudget, changes ...change) []error {
	errs, open := make([]error, len(changes)), make([]int, len(changes))
	for i := range open {
		open[i] = i
	}
	err := kube.Retry(ctx, func() error {
		jobs := make([]*job, len(changes))
		writing, cancel := fair.Within(ctx, limits.write)
		defer cancel()
		deletesFirst(open, func(i int) bool { _, is := changes[i].(deleting); return is }, func(i int) {
			budget, began := budget, time.Now()
			errs[i] = kube.Retry(writing, func() error {
				if budget.full() {
					return errOverBudget
				}
				j, err := changes[i].write(writing, budget)
				budget = nil
				if err == nil {
					jobs[i] = j
				} else if errors.Is(err, errTerminating) && len(changes) > 1 && time.Since(began) > terminatingGrace {
					return route.Unavailable.Errorf("the route's objects are still being deleted; try again")
				}
				return err
			})
		})
		s.confirmAndAnnounce(ctx, limits.wait, slices.DeleteFunc(slices.Clone(jobs), func(j *job) bool { return j == nil })...)
		for i, j := range jobs {
			if j != nil {
				errs[i] = changes[i].conclude(j)
			}
		}
		if open = slices.DeleteFunc(open, func(i int) bool { return !kube.IsConflict(errs[i]) }); len(open) > 0 {
			budget = nil
			return kube.ErrConflict
		}
		return nil
	})
	for _, i := range open {
		errs[i] = err
	}
	return errs
}

const (
	// waveSize is how many changes begin together. They share what they all read, and their
	// last objects come close together, which spares the proxy some rebuilds.
	waveSize = 250
	// slowWave is the time after which a wave no longer keeps the next from beginning.
	slowWave = 3 * time.Second
)

// deletesFirst is inWaves for the deletes, and then for the rest, for which they may make room.
func deletesFirst[T any](items []T, isDelete func(T) bool, do func(T)) {
	for _, deletes := range []bool{true, false} {
		inWaves(slices.DeleteFunc(slices.Clone(items), func(item T) bool { return isDelete(item) != deletes }), do)
	}
}

func inWaves[T any](items []T, do func(T)) {
	if len(items) == 1 {
		do(items[0])
		return
	}
	var all sync.WaitGroup
	for wave := range slices.Chunk(items, waveSize) {
		done := make(chan struct{})
		all.Go(func() {
			defer close(done)
			var wg sync.WaitGroup
			for _, item := range wave {
				wg.Go(func() { do(item) })
			}
			wg.Wait()
		})
		select {
		case <-done:
		case <-time.After(slowWave):
		}
	}
	all.Wait()
}
