package routing

import (
	"cmp"
	"context"
	"slices"

	"github.com/liveroute/liveroute/events/route"
	"github.com/liveroute/liveroute/function/internal/settings"
	"github.com/liveroute/liveroute/kube"
)

func claimKey(t *settings.Tenant, named route.Claim) (kube.ClaimKey, error) {
	host, err := route.NormalHost("host", named.Host)
	if err == nil && host == "" {
		err = route.Invalid.Errorf("host is required")
	}
	return kube.ClaimKey{Class: cmp.Or(named.Class, t.Defaults().Class), Host: host}, cmp.Or(err, Authorize(t, "", named.Class))
}

// view returns what a tenant may know of a claim.
func (s *Service) view(ctx context.Context, t *settings.Tenant, c *kube.Claim) route.Claim {
	owned := c.Tenant == t.Name
	return route.Claim{
		Class: c.Class, Host: c.Host, Port: c.Port, Owned: owned, Reserved: owned && c.Reserved,
		Depth: c.Depth, Paths: c.PathsOf(t.Name), Address: s.address(ctx, s.classes[c.Class]),
	}
}

// Reserve keeps a host for a tenant whether or not it has routes, open to others at the depth asked for.
func (s *Service) Reserve(ctx context.Context, t *settings.Tenant, want route.Claim) (route.Claim, error) {
	key, err := claimKey(t, want)
	if err = cmp.Or(err, allowHost(t, key.Host)); err != nil {
		return want, err
	}
	if want.Depth < 0 || want.Depth > route.MaxSegments {
		return want, route.Invalid.Errorf("depth must be from 0 to %d", route.MaxSegments)
	}
	claim, err := s.editClaim(ctx, key, func(claim *kube.Claim) error {
		records, err := s.settleClaim(ctx, claim)
		if err != nil {
			return err
		}
		return claim.Reserve(t.Name, want.Depth, records)
	})
	if err != nil {
		return want, err
	}
	return s.view(ctx, t, claim), nil
}

// Unreserve ends a tenant's reservation. The host is free once it has no routes.
func (s *Service) Unreserve(ctx context.Context, t *settings.Tenant, named route.Claim) error {
	key, err := claimKey(t, named)
	if err != nil {
		return err
	}
	_, err = s.editClaim(ctx, key, func(claim *kube.Claim) (err error) {
		if claim.Tenant == t.Name {
			claim.Reserved = false
			_, err = s.settleClaim(ctx, claim)
		} else if claim.Reserved {
			err = key.Taken("")
		}
		return err
	})
	return err
}

// Claim returns a tenant's claim on a host.
func (s *Service) Claim(ctx context.Context, t *settings.Tenant, named route.Claim) (route.Claim, error) {
	key, err := claimKey(t, named)
	if err != nil {
		return named, err
	}
	claim, err := s.kube.LoadClaim(ctx, s.settings.Namespace, key)
	if err == nil {
		_, err = s.settleClaim(ctx, claim)
	}
	if err != nil {
		return named, err
	}
	if !claim.Involves(t.Name) {
		return named, route.NotFound.Errorf("this tenant has no claim on %s in class %s", key, key.Class)
	}
	return s.view(ctx, t, claim), nil
}

// Claims returns the stored claims that a tenant has a part in, in one class or else in all.
func (s *Service) Claims(ctx context.Context, t *settings.Tenant, class string) ([]route.Claim, error) {
	if err := Authorize(t, "", class); err != nil {
		return nil, err
	}
	all, err := s.kube.Claims(ctx, s.settings.Namespace)
	claims := []route.Claim{}
	for _, c := range all {
		if c.Involves(t.Name) && s.classes[c.Class] != nil && cmp.Or(class, c.Class) == c.Class && (c.Host != "" || c.Port != 0) {
			claims = append(claims, s.view(ctx, t, c))
		}
	}
	slices.SortFunc(claims, func(a, b route.Claim) int {
		return cmp.Or(cmp.Compare(a.Class, b.Class), cmp.Compare(a.Host, b.Host), cmp.Compare(a.Port, b.Port))
	})
	return claims, err
}
