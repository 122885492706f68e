package lifecycle

import (
	"cmp"
	"context"
	"fmt"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/liveroute/liveroute/events/route"
	"github.com/liveroute/liveroute/function/internal/routing"
	"github.com/liveroute/liveroute/kube"
)

var daskClusters = kube.Resource{APIVersion: "gateway.dask.org/v1alpha1", Kind: "DaskCluster", Plural: "daskclusters"}

// daskCluster is what is read of a DaskCluster. The rest holds the user's environment.
type daskCluster struct {
	Metadata struct {
		Name              string       `json:"name"`
		Namespace         string       `json:"namespace"`
		DeletionTimestamp *metav1.Time `json:"deletionTimestamp"`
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

func (c daskCluster) stopped() bool {
	return c.gone || c.Metadata.DeletionTimestamp != nil || (c.Spec.Active != nil && !*c.Spec.Active) ||
		c.Status.Phase == "Stopped" || c.Status.Phase == "Failed"
}

func (c daskCluster) running() bool {
	return !c.stopped() && c.Status.Phase == "Running" && c.Status.Service != ""
}

// writes reports whether the routes are ours to write, and not only to confirm.
func (c daskCluster) writes(req routing.Request) bool {
	return req.Tenant.DaskWrite || c.Status.IngressRoute == "" || c.Status.IngressRouteTCP == ""
}

// daskRoute is one of a cluster's two routes.
type daskRoute struct {
	route.Route
	// object is the name that dask-gateway's controller gives its own.
	object string
}

func (r daskRoute) tcp() bool { return r.Protocol == route.Passthrough }

// routes has the names and ports that dask-gateway's clients and pods take for granted.
func (c daskCluster) routes(req routing.Request) []daskRoute {
	namespace, name := c.Metadata.Namespace, c.Metadata.Name
	full, usual := namespace+"."+name, "dask-"+name
	service := cmp.Or(c.Status.Service, usual)
	base := func(role string) route.Route {
		data, _ := route.Marshal(map[string]string{"cluster": full, "username": c.Spec.Username, "role": role})
		owner := &route.Owner{APIVersion: "v1", Kind: "Pod", Name: c.schedulerPod()}
		return route.Route{Namespace: namespace, Owner: owner, Data: data}
	}
	dashboard, scheduler := base("dashboard"), base("scheduler")
	dashboard.Path, dashboard.StripPrefix, dashboard.Target = req.Tenant.DaskPrefix+"/clusters/"+full, true, "http://"+service+":8787"
	scheduler.Protocol, scheduler.Host, scheduler.Target = route.Passthrough, "daskgateway-"+full, "tls://"+service+":8786"
	return []daskRoute{{dashboard, cmp.Or(c.Status.IngressRoute, usual)}, {scheduler, cmp.Or(c.Status.IngressRouteTCP, usual)}}
}

func (c daskCluster) schedulerPod() string {
	return cmp.Or(c.Status.SchedulerPod, "dask-scheduler-"+c.Metadata.Name)
}

func (d Door) daskChanged(ctx context.Context, req routing.Request, s subject) error {
	return d.followDask(ctx, req, s.Namespace, s.Name, &route.SweepReport{})
}

func (d Door) followDask(ctx context.Context, req routing.Request, namespace, name string, done *route.SweepReport) error {
	req.Origin, req.Source = route.OriginDask, name
	read := func() (c daskCluster, err error) {
		exists, err := d.Kube.Get(ctx, daskClusters, namespace, name, &c)
		c.Metadata.Namespace, c.Metadata.Name, c.gone = namespace, name, !exists
		if err == nil && c.running() && c.writes(req) {
			var pod *kube.PodState
			pod, err = d.Kube.Pod(ctx, namespace, c.schedulerPod())
			c.gone = pod == nil || pod.Terminating() || pod.Finished()
		}
		return c, err
	}
	return follow(read, func(c daskCluster) error {
		for _, r := range c.routes(req) {
			var err error
			switch {
			case c.stopped():
				err = d.daskStopped(ctx, req, r, done)
			case c.running() && c.writes(req):
				_, err = d.add(ctx, req, r.Route, done)
			case c.running():
				err = d.witness(ctx, req, r)
			}
			if err != nil {
				return err
			}
		}
		return nil
	})
}

func (d Door) witness(ctx context.Context, req routing.Request, r daskRoute) error {
	foreign, err := d.Kube.Foreign(ctx, r.tcp(), r.Namespace, r.object)
	if err != nil {
		return err
	}
	if foreign == nil {
		return route.NotConfirmed.Errorf("the cluster's status names the route %s, which does not exist", r.object)
	}
	return d.Routing.Witness(ctx, req, r.Route, foreign)
}

func (d Door) daskStopped(ctx context.Context, req routing.Request, r daskRoute, done *route.SweepReport) error {
	// A cluster stops once, so each of its routes has one route.deleted.
	req.Cause.Key = "dask " + r.Namespace + "/" + req.Source
	if !req.Tenant.DaskWrite {
		if err := d.Routing.AwaitGone(ctx, req, r.tcp(), r.Namespace, r.object); err != nil {
			return err
		}
		// The controller's rule has no host, so neither had the route in route.ready.
		if own, err := d.Routing.Own(ctx, req, route.Ref{Protocol: r.Protocol, Host: r.Host, Path: r.Path}); err != nil {
			return err
		} else if own == nil {
			hostless := *req.Tenant
			hostless.Host, req.Tenant = "", &hostless
		}
	}
	return d.retract(ctx, req, r.Route, done)
}

// retellFor is how long after a cluster's end the sweep still announces it.
// The object stays for a day.
const retellFor = time.Hour

// daskChores looks at each cluster that may have missed its event. Confirming
// leaves no trace, so those clusters are announced again, under the same event ids.
func (d Door) daskChores(ctx context.Context, req routing.Request, namespace string, written map[string][]route.Route) ([]routing.Chore, error) {
	clusters, err := kube.List[daskCluster](ctx, d.Kube, daskClusters, namespace, kube.Query{})
	if unwatched(err) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	due := map[string]bool{}
	for name := range written {
		due[name] = true
	}
	for _, c := range clusters {
		switch name := c.Metadata.Name; {
		case c.running():
			due[name] = !c.writes(req) || len(written[name]) < len(c.routes(req))
		case c.stopped():
			ended, err := time.Parse(time.RFC3339, fmt.Sprint(c.Status.CompletionTime))
			due[name] = due[name] || err != nil || time.Since(ended) < retellFor
		}
	}
	var chores []routing.Chore
	for name, isDue := range due {
		if isDue {
			chores = append(chores, routing.Chore{Subject: "DaskCluster " + name, Do: func(ctx context.Context, done *route.SweepReport) error {
				return d.followDask(ctx, req, namespace, name, done)
			}})
		}
	}
	return chores, nil
}
