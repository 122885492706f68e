package record

import (
	"context"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/liveroute/liveroute/events/route"
	"github.com/liveroute/liveroute/kube"
	"github.com/liveroute/liveroute/kube/fair"
)

// Selection picks the records to list. An empty field picks all.
type Selection struct {
	ID     string
	Tenant string
	Claim  *ClaimKey
	Origin route.Origin // together with Source
	Source string
	// Labels is a further label selector.
	Labels string
	// Whole includes markers, and reads enough of each record to Save it again.
	Whole bool
	// OnlyHTTP leaves out the routes of other protocols.
	OnlyHTTP bool
}

// NotUnder returns the label selector for the records under none of some claims.
func NotUnder(claims ...ClaimKey) string {
	var hashes []string
	for _, key := range claims {
		hashes = append(hashes, key.hash())
	}
	return ClaimLabel + " notin (" + strings.Join(hashes, ",") + ")"
}

func (sel Selection) query(alsoChild bool) kube.Query {
	q := kube.Query{Labels: managed, MetadataOnly: !sel.Whole}
	if alsoChild {
		q.Labels += "," + TenantLabel
	}
	if !sel.Whole {
		q.Labels += ",!" + DeletedLabel
	}
	if sel.Tenant != "" {
		q.Labels += "," + TenantLabel + "=" + sel.Tenant
	}
	if sel.Claim != nil {
		q.Labels += "," + ClaimLabel + "=" + sel.Claim.hash()
	}
	if sel.Origin != "" {
		q.Labels += "," + SourceLabel + "=" + kube.Digest(string(sel.Origin), sel.Source)
	}
	if sel.Labels != "" {
		q.Labels += "," + sel.Labels
	}
	if sel.ID != "" {
		q.Fields = "metadata.name=" + recordPrefix + sel.ID
	}
	return q
}

// Kinds returns the kinds of object that may hold the selected records of a namespace or, without one, of all.
func (st *Store) Kinds(namespace string, sel Selection) (kinds []kube.Resource) {
	for _, output := range st.KindsIn(namespace) {
		for _, kind := range output.Records() {
			if (sel.ID == "" || kind == output.Of(route.ProtocolOf(sel.ID))) && (!sel.OnlyHTTP || kind == output.HTTP) {
				kinds = append(kinds, kind)
			}
		}
	}
	return kinds
}

// Unreadable is a record that this build cannot read, and so leaves alone.
type Unreadable struct {
	ID        string
	Tenant    string
	Err       error
	Namespace string
}

// Records returns the selected records of a namespace or, without one, of all.
func (st *Store) Records(ctx context.Context, namespace string, sel Selection) (records []*Record, _ []Unreadable, _ error) {
	unreadable, err := st.EachRecord(ctx, namespace, sel, func(r *Record) { records = append(records, r) })
	return records, unreadable, err
}

// EachRecord is Records with no more in memory than visit keeps. It visits one record at a time.
func (st *Store) EachRecord(ctx context.Context, namespace string, sel Selection, visit func(*Record)) ([]Unreadable, error) {
	kinds := st.Kinds(namespace, sel)
	unreadable := make([][]Unreadable, len(kinds))
	err := fair.Gather(ctx, kinds, visit, func(ctx context.Context, i int, kind kube.Resource, found func(*Record)) error {
		return kube.EachPage(func(from string) (string, error) {
			next, more, err := st.readPage(ctx, Page{Kind: kind, Namespace: namespace, From: from}, sel, found)
			unreadable[i] = append(unreadable[i], more...)
			return next, err
		})
	})
	return slices.Concat(unreadable...), err
}

// Page is a part of the records of one kind, in the API server's order.
type Page struct {
	Kind      kube.Resource
	Namespace string
	// Size, if set, asks for fewer records than the most that a page has.
	Size int
	// From is where the page before it ended.
	From string
}

// RecordsOn is EachRecord for one page, however long ago the one before it was read. next is empty after the last.
func (st *Store) RecordsOn(ctx context.Context, page Page, sel Selection, visit func(*Record)) (next string, _ []Unreadable, _ error) {
	next, unreadable, err := st.readPage(ctx, page, sel, visit)
	if page.From = kube.CarryOn(err); page.From != "" {
		return st.readPage(ctx, page, sel, visit)
	}
	return next, unreadable, err
}

func (st *Store) readPage(ctx context.Context, page Page, sel Selection, visit func(*Record)) (next string, unreadable []Unreadable, err error) {
	kinds := st.KindsOf(page.Kind.TypeMeta())
	q := sel.query(slices.Contains(kinds.Children, page.Kind))
	q.Limit, q.From = min(page.Size, kube.PageSize), page.From
	next, err = kube.ScanPage(ctx, st.Client, page.Kind, page.Namespace, q, func(object *stored) {
		object.kind, object.kinds = page.Kind, kinds
		r, err := st.record(object)
		if err != nil {
			unreadable = append(unreadable, Unreadable{object.Labels[IDLabel], object.Labels[TenantLabel], err, object.Namespace})
			return
		}
		if !sel.Whole { // the rest is half of what a listing holds
			object.TypeMeta, object.Labels, object.Annotations, object.OwnerReferences = metav1.TypeMeta{}, nil, nil, nil
		}
		if !r.LeftBehind() {
			visit(r)
		}
	})
	return next, unreadable, kinds.unlessMissing(err)
}

// KindsOf returns the kinds of the output that keeps records in objects of a type, or nil.
func (st *Store) KindsOf(t metav1.TypeMeta) *Kinds {
	for _, output := range st.Outputs {
		if kinds := output.Kinds(); kinds.HTTP.TypeMeta() == t || kinds.TCP.TypeMeta() == t {
			return kinds
		}
	}
	return nil
}
