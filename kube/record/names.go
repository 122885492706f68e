package record

import (
	"crypto/rand"
	"reflect"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/equality"

	"github.com/liveroute/liveroute/events/route"
)

func nonce(length int) string { return strings.ToLower(rand.Text()[:length]) }

// TagOf returns the part of a revision's id that the proxy's objects bear. Revisions that are served alike share it.
func TagOf(revisionID string) string {
	tag, _, _ := strings.Cut(revisionID, "-")
	return tag
}

// Tag is TagOf for the revision's id.
func (r *Revision) Tag() string { return TagOf(r.ID) }

// Reuse says how much of the active revision the next one may keep.
type Reuse int

// The degrees of reuse.
const (
	ReuseNothing Reuse = iota
	// ReuseBackends is for a revision whose children are intact.
	ReuseBackends
	// ReuseAll is for one whose record is up to date too, so that a replica with its tag serves just what that stands for.
	ReuseAll
)

// Next returns a wanted revision with a new id, and with names for its children. It keeps those of the
// active revision's that it can use as they are. staged tells whether it needs something that the proxy may not have seen.
func (r *Record) Next(want *Revision, reuse Reuse) (next *Revision, staged bool) {
	prev := r.Active
	if reuse == ReuseNothing {
		prev = nil
	}
	next = want.unnamed()
	next.Change, next.TakesNothing = want.Change, want.TakesNothing
	staged = next.nameBackends(prev)
	if prev != nil && reuse == ReuseAll && !staged {
		next.ID, next.Middlewares, next.Shared = prev.Tag()+"-"+nonce(10), prev.Middlewares, prev.Shared
		if equality.Semantic.DeepEqual(r.served(next), r.served(prev)) {
			return next, false
		}
	}
	next.ID, next.Middlewares, next.Shared = nonce(16), nonce(10), r.nextShared(want)
	children := r.renderer.Children(r, next)
	if !slices.ContainsFunc(children, func(c CustomChild) bool { return strings.Contains(c.Name, next.Middlewares) }) {
		next.Middlewares = ""
	}
	if !slices.ContainsFunc(children, func(c CustomChild) bool { return c.Shared && strings.HasSuffix(c.Name, next.Shared) }) {
		next.Shared = ""
	}
	if prev != nil && r.renderer.Kinds().ServesHalfRoutes && next.Route.StripPrefix && !prev.Route.StripPrefix {
		staged = true
	}
	return next, staged || next.Middlewares+next.Shared != ""
}

// nextShared takes turns between two sets of shared objects, so that a request can tell a revision from the one before.
func (r *Record) nextShared(want *Revision) string {
	class := r.renderer.Digest()
	switch {
	case r.Active == nil && (r.Deleted != nil || want.SharesNothing || IsSentinel(r.ID)):
		return ""
	case r.Active != nil && r.Active.Shared == class+"a":
		return class + "b"
	}
	return class + "a"
}

// served returns all that the proxy would read of the record, if it had only one revision.
func (r *Record) served(rev *Revision) []any {
	alone := *r
	alone.Active, alone.Staged = rev, nil
	spec, annotations := r.renderer.Spec(&alone)
	all := []any{spec, annotations}
	for _, child := range alone.Children(rev) {
		all = append(all, child.ChildRef, essence(child.Object))
	}
	return all
}

// nameBackends gives each backend the name of an equal one of prev, which may be nil, and reports whether any needed a new one.
func (r *Revision) nameBackends(prev *Revision) (anyNew bool) {
	var spare []Backend
	if prev != nil {
		spare = prev.AllBackends()
	}
	if (prev.SharesService() || r.SharesService()) && !slices.EqualFunc(spare, r.AllBackends(), Backend.hasChildrenOf) {
		spare = nil // a Service with two ports is kept whole, or not at all
	}
	r.ChangeBackends(func(b *Backend, _ string) {
		i := slices.IndexFunc(spare, b.hasChildrenOf)
		if i < 0 {
			b.Suffix, anyNew = nonce(10), true
			return
		}
		b.Suffix = spare[i].Suffix
		spare = slices.Delete(spare, i, i+1)
	})
	return anyNew
}

func (b Backend) hasChildrenOf(other Backend) bool {
	b.Suffix, b.Weight = other.Suffix, other.Weight
	return reflect.DeepEqual(b, other)
}

// unnamed returns a copy of the revision without its random names, and without who asked for it.
func (r *Revision) unnamed() *Revision {
	c := *r
	c.ID, c.Middlewares, c.Shared, c.SharesNothing, c.TakesNothing, c.Change = "", "", "", false, false, route.Change{}
	c.ChangeBackends(func(b *Backend, _ string) { b.Suffix = "" })
	return &c
}
