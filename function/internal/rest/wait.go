package rest

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/liveroute/liveroute/events/route"
	"github.com/liveroute/liveroute/function/internal/routing"
	"github.com/liveroute/liveroute/function/internal/settings"
	"github.com/liveroute/liveroute/function/internal/web"
	"github.com/liveroute/liveroute/kube"
	"github.com/liveroute/liveroute/kube/fair"
	"github.com/liveroute/liveroute/kube/probe"
)

const (
	// mostAwaited is how many objects a selector may match.
	mostAwaited = 1000
	// deletedEvery is how often the API server is asked whether the objects are gone.
	deletedEvery = 250 * time.Millisecond
)

// waiter is one wait for objects that someone else wrote.
type waiter struct {
	route.Wait
	tenant    *settings.Tenant
	kube      *kube.Client
	kind      kube.Resource
	witnesses []*probe.Prober
}

func (d Door) wait(ctx context.Context, call *web.Call) error {
	var asked route.Wait
	body, err := call.ReadBody(ctx)
	if err == nil {
		err = cmp.Or(route.DecodeQuery(call.URL.RawQuery, &struct{}{}), route.Decode(body, &asked))
	}
	if err != nil {
		return err
	}
	asked, timeout, err := asked.Normalize()
	if err != nil {
		return err
	}
	w, err := d.newWaiter(call.Tenant, asked)
	if err != nil {
		return err
	}
	call.Note("object", w.subject(w.Name))
	ctx, cancel := fair.Within(ctx, func(left time.Duration) time.Duration {
		return min(cmp.Or(timeout, left), routing.UntilAnswer(left))
	})
	defer cancel()
	if w.For == route.ForDelete {
		return call.Reply(w.untilDeleted(ctx))
	}
	return call.Reply(w.untilReady(ctx))
}

// newWaiter takes the first of the tenant's classes that writes such objects, unless the wait names one.
func (d Door) newWaiter(t *settings.Tenant, asked route.Wait) (*waiter, error) {
	w := &waiter{Wait: asked, tenant: t, kube: d.Routing.Store.Client}
	w.Namespace = cmp.Or(w.Namespace, t.Defaults().Namespace)
	if _, err := labels.Parse(w.Selector); err != nil {
		return nil, route.Invalid.Errorf("selector: %.200s", err.Error())
	}
	if (w.Name != "" && len(validation.IsDNS1123Subdomain(w.Name)) > 0) || len(validation.IsDNS1123Label(w.Namespace)) > 0 {
		return nil, route.Invalid.Errorf("%s is not a name that Kubernetes allows", route.Quote(w.Namespace+"/"+w.Name))
	}
	if err := t.CheckPlace(w.Namespace, w.Class); err != nil {
		return nil, err
	}
	for _, output := range d.Routing.Store.Outputs {
		for _, kind := range output.Kinds().Records() {
			if kind.Kind == w.Kind {
				w.kind = kind
			}
		}
	}
	classes := d.Routing.Settings.Classes
	w.Class = cmp.Or(w.Class, t.Classes[max(slices.IndexFunc(t.Classes, func(name string) bool { return classes[name].Writes(w.kind) }), 0)])
	if w.witnesses = classes[w.Class].Witnesses(w.kind, w.For == route.ForDelete); w.witnesses == nil {
		return nil, route.Invalid.Errorf("the proxy of class %s cannot be asked about this %s; name a class that writes that kind", w.Class, w.Kind)
	}
	return w, nil
}

func (w *waiter) subject(name string) string {
	if name == "" {
		return fmt.Sprintf("%s with the labels %s in namespace %s", w.Kind, route.Quote(w.Selector), w.Namespace)
	}
	return w.Kind + " " + w.Namespace + "/" + name
}

// object is one as it was read.
type object struct {
	metav1.ObjectMeta `json:"metadata"`
	whole             json.RawMessage
}

func (w *waiter) read(ctx context.Context) (all []object, _ error) {
	q := kube.Query{Labels: w.Selector, Limit: mostAwaited}
	if w.Name != "" {
		q.Fields = "metadata.name=" + w.Name
	}
	more, err := kube.ScanPage(ctx, w.kube, w.kind, w.Namespace, q, func(whole json.RawMessage) {
		o := object{whole: whole}
		_ = json.Unmarshal(whole, &o) // the API server has checked its metadata
		all = append(all, o)
	})
	switch {
	case apierrors.IsNotFound(err):
		err = route.NotFound.Errorf("the cluster has no kind %s in %s", w.Kind, w.kind.APIVersion)
	case more != "":
		err = route.TooLarge.Errorf("the selector matches more than %d objects", mostAwaited)
	}
	return all, err
}

// untilReady begins anew whenever an object has changed while it was being confirmed.
func (w *waiter) untilReady(ctx context.Context) (route.Waited, error) {
	objects, err := w.read(ctx)
	for err == nil {
		if len(objects) == 0 {
			return route.Waited{}, route.NotFound.Errorf("there is no %s", w.subject(w.Name))
		}
		names, expectations := make([]string, len(objects)), make([]probe.Expectation, len(objects))
		for i, o := range objects {
			if o.DeletionTimestamp != nil {
				return route.Waited{}, route.NotFound.Errorf("the %s is being deleted", w.subject(o.Name))
			}
			names[i], expectations[i] = o.Name, probe.ServesObject{Kind: w.kind, Object: o.whole, Patience: probe.BlockedPatience, MayRead: w.tenant.Reaches}
		}
		waited, fault := w.confirm(ctx, names, expectations)
		if fault != nil && ctx.Err() != nil {
			return waited, fault
		}
		before := objects
		if objects, err = w.read(ctx); err == nil && slices.EqualFunc(before, objects, isUnchanged) {
			return waited, fault
		}
	}
	return route.Waited{}, err
}

// isUnchanged passes over the status. Labels and annotations may decide which proxy takes an object.
func isUnchanged(a, b object) bool {
	return a.UID == b.UID && a.Generation == b.Generation && b.DeletionTimestamp == nil && maps.Equal(a.Labels, b.Labels) && maps.Equal(a.Annotations, b.Annotations)
}

func (w *waiter) untilDeleted(ctx context.Context) (route.Waited, error) {
	names := []string{w.Name}
	for {
		objects, err := w.read(ctx)
		if err != nil {
			return route.Waited{}, err
		}
		if len(objects) == 0 {
			break
		}
		for _, o := range objects {
			names = append(names, o.Name)
		}
		if deadline, _ := ctx.Deadline(); time.Until(deadline) < 2*deletedEvery {
			return route.Waited{}, route.NotConfirmed.Errorf("the %s still exists", w.subject(objects[0].Name))
		}
		time.Sleep(deletedEvery)
	}
	if names = slices.Compact(slices.Sorted(slices.Values(names))); len(names) > 1 && names[0] == "" {
		names = names[1:]
	}
	expectations := make([]probe.Expectation, len(names))
	for i, name := range names {
		expectations[i] = probe.LacksObject{Kind: w.kind, Namespace: w.Namespace, Name: name}
	}
	return w.confirm(ctx, names, expectations)
}

func (w *waiter) confirm(ctx context.Context, names []string, expectations []probe.Expectation) (route.Waited, error) {
	objects := make([]route.WaitedObject, len(names))
	for _, witness := range w.witnesses {
		var faults []string
		reason := route.NotConfirmed
		for i, report := range witness.Await(ctx, expectations...) {
			objects[i] = route.WaitedObject{Kind: w.Kind, Namespace: w.Namespace, Name: names[i], Replicas: report.Replicas, Warnings: objects[i].Warnings.With(report.Warnings...)}
			if !report.Passed() {
				faults = append(faults, fmt.Sprintf("the %s is confirmed by %d of %d replicas: %s", w.subject(names[i]), report.Confirmed, report.Total, report.Detail))
			}
			if report.Unfit() {
				reason = route.Invalid
			}
		}
		if faults != nil {
			return route.Waited{}, reason.Errorf("%s", probe.JoinSome(faults, 5))
		}
	}
	return route.Waited{Objects: slices.DeleteFunc(objects, func(o route.WaitedObject) bool { return o.Name == "" })}, nil
}
