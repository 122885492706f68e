package claims

import (
	"cmp"
	"context"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/liveroute/liveroute/events/route"
	"github.com/liveroute/liveroute/function/internal/settings"
	"github.com/liveroute/liveroute/kube"
	"github.com/liveroute/liveroute/kube/record"
)

// Reserve keeps a host for a tenant whether or not it has routes, open to others at the depth asked for.
func (reg *Registry) Reserve(ctx context.Context, t *settings.Tenant, want route.Claim) (route.Claim, error) {
	key, err := keyOf(t, want)
	if err = cmp.Or(err, t.CheckHost(key.Host)); err != nil {
		return want, err
	}
	if want.Depth < 0 || want.Depth > route.MaxSegments {
		return want, route.Invalid.Errorf("depth must be from 0 to %d", route.MaxSegments)
	}
	var stored, before, claim *record.Claim
	write := func() (err error) {
		claim, err = reg.edit(ctx, key, func(claim *record.Claim) (*record.Claim, error) {
			count, err := reg.countAll(ctx, claim, t)
			if err != nil {
				return nil, err
			}
			stored = claim
			before, _ = fitToRoutes(claim, count)
			return planReserve(claim, t.Name, want.Depth, count)
		})
		return explain(err)
	}
	quota := kube.Guard{
		Before: func(ctx context.Context) error { return reg.checkQuota(ctx, t, key) },
		After: func(ctx context.Context) error {
			if before.Reserved {
				return nil
			}
			return reg.checkQuota(ctx, t, record.ClaimKey{})
		},
	}
	undisputed := kube.Guard{After: func(ctx context.Context) error {
		if before.Tenant == t.Name && before.Depth == want.Depth {
			return nil
		}
		return reg.checkUndisputed(ctx, stored, claim, t)
	}}
	takeBack := func(ctx context.Context, _ error) {
		reg.giveBack(ctx, t, key, func(claim *record.Claim) { claim.Reserved, claim.Depth = before.Reserved, before.Depth })
	}
	if err := kube.Guarded(ctx, write, takeBack, quota, undisputed); err != nil {
		return want, err
	}
	return reg.view(ctx, t, claim), nil
}

// checkQuota refuses a tenant that has more reserved hosts than it may have routes, or would with one more, if that is given.
func (reg *Registry) checkQuota(ctx context.Context, t *settings.Tenant, more record.ClaimKey) error {
	if t.MaxRoutes == 0 {
		return nil
	}
	all, err := reg.Store.Claims(ctx, reg.Settings.Namespace)
	all = slices.DeleteFunc(all, func(c *record.Claim) bool { return !c.Reserved || c.Tenant != t.Name })
	reserved := len(all)
	switch {
	case err != nil || slices.ContainsFunc(all, func(c *record.Claim) bool { return c.ClaimKey == more }):
		return explain(err)
	case more.Host != "":
		reserved++
	}
	if reserved > t.MaxRoutes {
		return route.Forbidden.Errorf("the tenant's quota maxRoutes is %d, and it has reserved that many hosts; release one, or have the operator raise it", t.MaxRoutes)
	}
	return nil
}

// Unreserve ends a tenant's reservation. The host is free once it has no routes.
func (reg *Registry) Unreserve(ctx context.Context, t *settings.Tenant, named route.Claim) error {
	key, err := keyOf(t, named)
	if err != nil {
		return err
	}
	_, err = reg.edit(ctx, key, func(claim *record.Claim) (*record.Claim, error) {
		count, err := reg.countAll(ctx, claim, t)
		if err != nil {
			return nil, err
		}
		return planUnreserve(claim, t.Name, count)
	})
	return explain(err)
}

// Get returns a tenant's claim on a host.
func (reg *Registry) Get(ctx context.Context, t *settings.Tenant, named route.Claim) (route.Claim, error) {
	key, err := keyOf(t, named)
	if err != nil {
		return named, err
	}
	claim, err := reg.load(ctx, key)
	if err != nil {
		return named, explain(err)
	}
	count, err := reg.countAll(ctx, claim, t)
	if err != nil {
		return named, err
	}
	if claim, _ = fitToRoutes(claim, count); !claim.Involves(t.Name) {
		return named, route.NotFound.Errorf("this tenant has no claim on %s in class %s", key, key.Class)
	}
	return reg.view(ctx, t, claim), nil
}

// List returns the stored claims that a tenant has a part in, in one class or else in all.
func (reg *Registry) List(ctx context.Context, t *settings.Tenant, class string) ([]route.Claim, error) {
	if err := t.CheckPlace("", class); err != nil {
		return nil, err
	}
	all, err := reg.Store.Claims(ctx, reg.Settings.Namespace)
	claims := []route.Claim{}
	for _, c := range all {
		if c.Involves(t.Name) && reg.Settings.Classes[c.Class] != nil && cmp.Or(class, c.Class) == c.Class && (c.Host != "" || c.Port != 0) {
			claims = append(claims, reg.view(ctx, t, c))
		}
	}
	slices.SortFunc(claims, func(a, b route.Claim) int {
		return cmp.Or(cmp.Compare(a.Class, b.Class), cmp.Compare(a.Host, b.Host), cmp.Compare(a.Port, b.Port))
	})
	return claims, explain(err)
}

func keyOf(t *settings.Tenant, named route.Claim) (record.ClaimKey, error) {
	host, err := route.NormalHost("host", named.Host)
	if err == nil && host == "" {
		err = route.Invalid.Errorf("host is required")
	}
	return record.ClaimKey{Class: cmp.Or(named.Class, t.Defaults().Class), Host: host}, cmp.Or(err, t.CheckPlace("", named.Class))
}

// view returns what a tenant may know of a claim.
func (reg *Registry) view(ctx context.Context, t *settings.Tenant, c *record.Claim) route.Claim {
	owned := c.Tenant == t.Name
	address := reg.Settings.Classes[c.Class].PublicHost(ctx)
	return route.Claim{
		Class: c.Class, Host: c.Host, Port: c.Port, Owned: owned, Reserved: owned && c.Reserved,
		Depth: c.Depth, Paths: c.PathsOf(t.Name), Address: address,
	}
}

// explain makes a missing permission a lasting answer, since no retry will grant it.
func explain(err error) error {
	if !apierrors.IsForbidden(err) {
		return err
	}
	return route.Forbidden.Errorf("claims are not set up: the operator must name a file in LIVEROUTE_CONFIG, and bind the ClusterRole "+
		"liveroute-claims in the function's namespace, as the chart and the component tenants do (%w)", err)
}
