package lifecycle

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/liveroute/liveroute/events/route"
	"github.com/liveroute/liveroute/function/internal/routing"
	"github.com/liveroute/liveroute/function/internal/settings"
	"github.com/liveroute/liveroute/function/internal/sweep"
	"github.com/liveroute/liveroute/kube"
	"github.com/liveroute/liveroute/kube/probe"
	"github.com/liveroute/liveroute/kube/record"
)

var daskClusters = kube.Resource{APIVersion: "gateway.dask.org/v1alpha1", Kind: "DaskCluster", Plural: "daskclusters"}

// daskCluster is what is read of a DaskCluster. The rest holds the user's environment.
type daskCluster struct {
	Metadata struct {
		Name              string            `json:"name"`
		Namespace         string            `json:"namespace"`
		Annotations       map[string]string `json:"annotations"`
		DeletionTimestamp *metav1.Time      `json:"deletionTimestamp"`
	} `json:"metadata"`
	Spec struct {
		Username string `json:"username"`
		Active   *bool  `json:"active"`
	} `json:"spec"`
	Status struct {
		Phase           string `json:"phase"`
		SchedulerPod    string `json:"schedulerPod"`
		Service         string `json:"service"`
		IngressRoute    string `json:"ingressroute"`
		IngressRouteTCP string `json:"ingressroutetcp"`
		CompletionTime  any    `json:"completionTime"`
	} `json:"status"`

	gone bool // it, or its scheduler's pod
}

func (c daskCluster) named(namespace, name string) daskCluster {
	c.Metadata.Namespace, c.Metadata.Name = namespace, name
	return c
}

// end names the cluster's end, or is empty until then. A cluster stops once.
func (c daskCluster) end() routing.End {
	if !c.stopped() {
		return routing.End{}
	}
	return routing.End{Reason: route.ClusterStopped, Key: "dask " + c.Metadata.Namespace + "/" + c.Metadata.Name}
}

func (c daskCluster) stopped() bool {
	return c.gone || c.Metadata.DeletionTimestamp != nil || (c.Spec.Active != nil && !*c.Spec.Active) ||
		c.Status.Phase == "Stopped" || c.Status.Phase == "Failed"
}

func (c daskCluster) running() bool {
	return !c.stopped() && c.Status.Phase == "Running" && c.Status.Service != ""
}

// writes reports whether the routes are ours to write, and not only to confirm.
func (c daskCluster) writes(t *settings.Tenant) bool {
	return t.DaskWrite || c.Status.IngressRoute == "" || c.Status.IngressRouteTCP == ""
}

// entry returns who may open the dashboard.
func (c daskCluster) entry(t *settings.Tenant) entry {
	return entryOf(t, c.Metadata.Annotations, route.Allow{Users: []string{c.Spec.Username}})
}

// takesOver reports whether the dashboard's route must be ours, since the controller's knows of no login.
func (c daskCluster) takesOver(t *settings.Tenant) bool { return t.HasLogin || !c.entry(t).isOpen() }

// daskRoute is one of a cluster's two routes.
type daskRoute struct {
	route.Route
	// object is the name that dask-gateway's controller gives its own.
	object string
}

func (r daskRoute) objectName() probe.ObjectName {
	return probe.ObjectName{Protocol: r.Protocol, Namespace: r.Namespace, Name: r.object}
}

// normal returns the route in normal form. Only one that liveroute writes gets the tenant's default host.
func (r daskRoute) normal(t *settings.Tenant, defaultHost bool) (route.Route, error) {
	defaults := t.Defaults()
	if !defaultHost {
		defaults.Host = ""
	}
	return r.Normalize(defaults)
}

// routes has the names and ports that dask-gateway's clients and pods take for granted.
func (c daskCluster) routes(t *settings.Tenant) []daskRoute {
	namespace, name := c.Metadata.Namespace, c.Metadata.Name
	full, usual := namespace+"."+name, "dask-"+name
	service := cmp.Or(c.Status.Service, usual)
	base := func(role string) route.Route {
		data, _ := route.Marshal(map[string]string{"cluster": full, "username": c.Spec.Username, "role": role})
		owner := &route.Owner{APIVersion: "v1", Kind: "Pod", Name: c.schedulerPod()}
		return route.Route{Protocol: route.HTTP, Namespace: namespace, Owner: owner, Data: data}
	}
	dashboard, scheduler := base("dashboard"), base("scheduler")
	dashboard.Path, dashboard.StripPrefix, dashboard.Target = t.DaskPrefix+"/clusters/"+full, true, serviceTarget("http", service, 8787)
	dashboard.Index = "/status" // where Dask redirects / to, but without the prefix
	if own := t.RouteForService(namespace, usual, "dashboard"); t.HasLogin && own.Host != "" {
		dashboard.Host, dashboard.Path = own.Host, own.Path
	}
	dashboard.Allow = c.entry(t).Allow
	scheduler.Protocol, scheduler.Host, scheduler.Target = route.Passthrough, "daskgateway-"+full, serviceTarget("tls", service, 8786)
	return []daskRoute{{dashboard, cmp.Or(c.Status.IngressRoute, usual)}, {scheduler, cmp.Or(c.Status.IngressRouteTCP, usual)}}
}

func (c daskCluster) schedulerPod() string {
	return cmp.Or(c.Status.SchedulerPod, "dask-scheduler-"+c.Metadata.Name)
}

func (d *Door) daskChanged(ctx context.Context, req routing.Request, s subject) error {
	var last daskCluster
	_ = json.Unmarshal(s.object, &last) // once the cluster is deleted, only the event knows its user
	req.Policy = routing.ForCluster
	return d.followDask(ctx, req, last.named(s.Namespace, s.Name), &sweep.Changes{})
}

// readDask returns a cluster as it is now or, if it is deleted, as it was last seen.
func (d *Door) readDask(ctx context.Context, req routing.Request, last daskCluster) (c daskCluster, err error) {
	exists, err := d.Store.Get(ctx, daskClusters, last.Metadata.Namespace, last.Metadata.Name, &c)
	if !exists {
		last.gone = true
		return last, err
	}
	if c.running() && (c.writes(req.Tenant) || c.takesOver(req.Tenant)) {
		var pod *kube.PodState
		pod, err = d.Store.Pod(ctx, c.Metadata.Namespace, c.schedulerPod())
		c.gone = pod == nil || pod.Terminating || pod.Finished
	}
	return c, err
}

func (d *Door) followDask(ctx context.Context, req routing.Request, last daskCluster, done *sweep.Changes) error {
	req.Origin, req.Source = route.OriginDask, last.Metadata.Name
	read := func() (daskCluster, error) { return d.readDask(ctx, req, last) }
	return follow(read, func(c daskCluster) (refusal error) {
		for _, r := range c.routes(req.Tenant) {
			var err error
			switch {
			case c.stopped():
				err = d.daskStopped(ctx, req, c, r, done)
			case c.running() && r.Protocol == route.HTTP:
				err = d.serveDashboard(ctx, req, c, r, done)
			case c.running():
				err = d.serve(ctx, req, c, r, done)
			}
			if err != nil && !route.Is(err, route.Invalid) { // a dashboard that cannot be had leaves the scheduler its route
				return err
			}
			refusal = cmp.Or(refusal, err)
		}
		return refusal
	})
}

func (d *Door) serve(ctx context.Context, req routing.Request, c daskCluster, r daskRoute, done *sweep.Changes) error {
	if !c.writes(req.Tenant) {
		return d.confirmControllersRoute(ctx, req, r)
	}
	_, err := d.add(ctx, req, r.Route, done)
	return err
}

// confirmControllersRoute emits route.ready for a route that dask-gateway's controller
// wrote, once every replica of the tenant's default class serves it. Nothing is written.
func (d *Door) confirmControllersRoute(ctx context.Context, req routing.Request, r daskRoute) error {
	class := d.Settings.Classes[req.Tenant.Defaults().Class]
	read := func() (*probe.Foreign, error) { return class.Foreign(ctx, r.objectName()) }
	theirs, err := read()
	if err != nil {
		return err
	}
	if theirs == nil {
		return route.NotConfirmed.Errorf("the cluster's status names the route %s, which does not exist", r.object)
	}
	r.Host, r.Path = theirs.Host, theirs.Path
	if r.Route, err = r.normal(req.Tenant, false); err != nil {
		return err
	}
	rev := &record.Revision{ID: theirs.Revision, Route: r.Route, Origin: req.Origin, Reach: theirs.Reach}
	report, _ := d.Routing.Await(ctx, class.Name, probe.ServesForeign{Foreign: theirs, Client: class.Client(ctx, rev), Page: r.Page(), Patience: sweep.LossTime})
	// As for a record: the object must still stand once all replicas have it.
	now, err := read()
	if err != nil {
		return err
	}
	if now == nil || now.Revision != theirs.Revision {
		return route.Superseded.Errorf("the route %s changed while it was being confirmed", r.object)
	}
	return d.Routing.AnnounceForeign(ctx, req, rev, report)
}

func (d *Door) daskStopped(ctx context.Context, req routing.Request, c daskCluster, r daskRoute, done *sweep.Changes) error {
	req.End = c.end()
	described := c.Status.Phase != "" || c.Spec.Username != ""
	remove := func(defaultHost bool) error {
		normal, err := r.normal(req.Tenant, defaultHost)
		if err != nil {
			return err
		}
		return d.remove(ctx, req, normal, done)
	}
	if req.Tenant.DaskWrite || (r.Protocol == route.HTTP && c.takesOver(req.Tenant)) {
		req.OnlyNews = !described // the event for the record's deletion knows more
		return remove(true)
	}
	class := d.Settings.Classes[req.Tenant.Defaults().Class]
	gone := probe.LacksObject{Kind: class.Renderer.Kinds().Of(r.Protocol), Namespace: r.Namespace, Name: r.object, CannotReturn: true}
	if _, err := d.Routing.Await(ctx, class.Name, gone); err != nil {
		return err
	}
	own, err := d.Routing.Catalog.OwnRoute(ctx, req.Requester(), route.Ref{Protocol: r.Protocol, Host: r.Host, Path: r.Path})
	if err != nil {
		return err
	}
	// The controller's rule has no host, so neither had the route in route.ready.
	return remove(own != nil || (described && c.writes(req.Tenant)))
}

// retellFor is how long after a cluster's end the sweep still announces it.
// The object stays for a day.
const retellFor = time.Hour

func (d *Door) overdueClusters(ctx context.Context, t *settings.Tenant, scope string, written map[types.NamespacedName][]*record.Revision) ([]sweep.Object, error) {
	listed, err := kube.ListReadable[daskCluster](ctx, d.Store.Client, daskClusters, scope, kube.Query{})
	if unwatched(err) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	var clusters []daskCluster
	for _, c := range listed {
		if t.InScope(scope, c.Metadata.Namespace) {
			clusters = append(clusters, *c)
		}
	}
	var overdue []sweep.Object
	for _, name := range dueClusters(t, clusters, written, time.Now()) {
		overdue = append(overdue, sweep.Object{Kind: daskClusters.Kind, Namespace: name.Namespace, Name: name.Name})
	}
	return overdue, nil
}

// dueClusters names each cluster that may have missed its event. Routes that are
// only confirmed have no record to review, so those are announced again, under the same event ids.
func dueClusters(t *settings.Tenant, clusters []daskCluster, written map[types.NamespacedName][]*record.Revision, now time.Time) []types.NamespacedName {
	due := map[types.NamespacedName]bool{}
	for name := range written {
		due[name] = true
	}
	for _, c := range clusters {
		switch name := (types.NamespacedName{Namespace: c.Metadata.Namespace, Name: c.Metadata.Name}); {
		case c.running():
			due[name] = !c.writes(t) || c.takesOver(t) || len(written[name]) < len(c.routes(t))
		case c.stopped():
			ended, err := time.Parse(time.RFC3339, fmt.Sprint(c.Status.CompletionTime))
			due[name] = due[name] || err != nil || now.Sub(ended) < retellFor
		}
	}
	return slices.DeleteFunc(slices.Collect(maps.Keys(due)), func(name types.NamespacedName) bool { return !due[name] })
}
