package sweep

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/liveroute/liveroute/events/route"
	"github.com/liveroute/liveroute/function/internal/routing"
	"github.com/liveroute/liveroute/function/internal/settings"
	"github.com/liveroute/liveroute/kube/record"
)

// These bound the warnings of one place, so that they cannot crowd out another's.
const (
	mostCauses   = 20
	mostSubjects = 100
)

const namespacePlace = "namespace "

// scopeName names a namespace, or the scope of the patterns, at the start of a warning.
func scopeName(scope string) string {
	if scope == settings.ByPattern {
		return "the namespaces of patterns"
	}
	return namespacePlace + scope
}

// tally gathers a sweep's report from many goroutines.
type tally struct {
	mu   sync.Mutex
	done route.SweepReport
	// incomplete holds the places where another sweep could do better.
	incomplete []string
	// subjects holds what each warning is about, by its place and then its cause.
	subjects map[string]map[string][]string
}

func (t *tally) add(done route.SweepReport) {
	t.mu.Lock()
	defer t.mu.Unlock()
	r := &t.done
	r.Repaired, r.Removed = append(r.Repaired, done.Repaired...), append(r.Removed, done.Removed...)
	r.Checked, r.Orphans, r.Markers, r.Claims = r.Checked+done.Checked, r.Orphans+done.Orphans, r.Markers+done.Markers, r.Claims+done.Claims
}

func (t *tally) repaired(repair routing.Repair, result routing.RepairResult) {
	rec := repair.Record
	if result.Blocked != nil {
		t.noteWarning(scopeName(rec.Namespace), nameOf(rec), result.Blocked)
	}
	switch {
	case result.Err != nil:
		t.noteFailure(scopeName(rec.Namespace), nameOf(rec), result.Err)
	case repair.Want == nil:
		t.add(route.SweepReport{Removed: []string{rec.ID}})
	case result.Changed:
		t.add(route.SweepReport{Repaired: []string{rec.ID}})
	}
}

// noteFailure notes an error, unless it is nil or a request came first. The sweep is
// incomplete if another could do better.
func (t *tally) noteFailure(place, subject string, err error) {
	if err == nil || routing.Yielded(err) {
		return
	}
	if errors.Is(err, context.DeadlineExceeded) && !errors.As(err, new(*route.Problem)) {
		err = errors.New("the time ran out before the API server answered")
	}
	t.noteWarning(place, subject, err)
	t.mu.Lock()
	defer t.mu.Unlock()
	if !route.AsProblem(err).Lasting() && !slices.Contains(t.incomplete, place) {
		t.incomplete = append(t.incomplete, place)
	}
}

// isCompleteFor passes over the namespaces that are not a tenant's.
func (t *tally) isCompleteFor(tenant *settings.Tenant) bool {
	return !slices.ContainsFunc(t.incomplete, func(place string) bool {
		namespace, isNamespace := strings.CutPrefix(place, namespacePlace)
		return !isNamespace || tenant.Reaches(namespace)
	})
}

// noteWarning notes something to say of a place, or of a subject in it. The sweep may still be complete.
func (t *tally) noteWarning(place, subject string, err error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.subjects == nil {
		t.subjects = map[string]map[string][]string{}
	}
	if t.subjects[place] == nil {
		t.subjects[place] = map[string][]string{}
	}
	t.subjects[place][err.Error()] = append(t.subjects[place][err.Error()], subject)
}

// report has one warning for each cause in each place, which names all that it befell.
func (t *tally) report() route.SweepReport {
	r := t.done
	r.Complete, r.Format = t.incomplete == nil, record.Format
	r.Repaired, r.Removed = distinct(r.Repaired), distinct(r.Removed)
	for _, place := range slices.Sorted(maps.Keys(t.subjects)) {
		var lines []string
		for cause, subjects := range t.subjects[place] {
			if names := strings.Join(atMost(distinct(subjects), mostSubjects), ", "); names != "" {
				cause = names + ": " + cause
			}
			lines = append(lines, cause)
		}
		for _, line := range atMost(distinct(lines), mostCauses) {
			r.Warnings = append(r.Warnings, place+": "+line)
		}
	}
	return r
}

// distinct sorts, and never returns nil.
func distinct(items []string) []string {
	return append([]string{}, slices.Compact(slices.Sorted(slices.Values(items)))...)
}

func atMost(items []string, most int) []string {
	if len(items) <= most {
		return items
	}
	return append(items[:most], fmt.Sprintf("and %d more", len(items)-most))
}
