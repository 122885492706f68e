package web

import (
	"cmp"
	"context"
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/liveroute/liveroute/events/route"
	"github.com/liveroute/liveroute/function/internal/settings"
	"github.com/liveroute/liveroute/kube"
)

func bearer(call *Call) string {
	scheme, value, _ := strings.Cut(strings.TrimSpace(call.Header.Get("Authorization")), " ")
	if strings.EqualFold(scheme, "Bearer") || strings.EqualFold(scheme, "token") {
		return strings.TrimSpace(value)
	}
	return ""
}

// Authenticate sets the call's tenant from its credential, and returns the context for the tenant's work.
func (g *Gate) Authenticate(ctx context.Context, call *Call) (context.Context, error) {
	if err := g.identify(ctx, call); err != nil {
		return ctx, err
	}
	return g.admit(ctx, call)
}

// AuthenticateSweep is Authenticate, but also takes the operator's token for sweeping every tenant. The call then has none.
func (g *Gate) AuthenticateSweep(ctx context.Context, call *Call) (context.Context, error) {
	// The Job that asks with curl sends its Secret as it is, which is a list while the token rotates.
	if first, _, _ := strings.Cut(bearer(call), ","); g.settings.SweepTokens.Has(strings.TrimSpace(first)) {
		call.signBy("sweep-token")
		return g.admit(ctx, call)
	}
	return g.Authenticate(ctx, call)
}

func (g *Gate) identify(ctx context.Context, call *Call) (err error) {
	token, eventToken := bearer(call), ""
	if call.Method == http.MethodPost && call.URL.Path == "/" {
		// A + is more likely part of a base64 token than a space.
		eventToken = strings.ReplaceAll(call.URL.Query().Get("access_token"), " ", "+")
	}
	if call.Tenant = g.tenant(func(t *settings.Tenant) bool { return t.Tokens.Has(token) }); call.Tenant != nil {
		call.signBy("token:" + call.Tenant.Name)
		return nil
	}
	if call.Tenant = g.tenant(func(t *settings.Tenant) bool { return t.EventTokens.Has(eventToken) }); call.Tenant != nil {
		call.signBy("event-token:" + call.Tenant.Name)
		return nil
	}
	if call.Tenant, err = g.byServiceAccount(ctx, call, token); call.Tenant != nil || err != nil {
		return err
	}
	// A Hub always sends a token, so one is ignored where none is configured.
	call.Tenant = g.tenant(func(t *settings.Tenant) bool {
		return t.Anonymous && (token+eventToken == "" || (!t.HasCredential() && len(g.settings.Tenants) == 1))
	})
	switch {
	case call.Tenant != nil:
		call.signBy("anonymous")
		return nil
	case token+eventToken == "":
		return route.Unauthenticated.Errorf("send a token as Authorization: Bearer, or the event token as POST /?access_token=")
	default:
		return route.Unauthenticated.Errorf("the token is not known; the API token goes in Authorization, the event token in access_token")
	}
}

// signBy names the caller of what the call changes.
func (c *Call) signBy(caller string) {
	c.Cause.Change.ChangedBy, c.Cause.Change.ChangedAt = caller, time.Now().UTC().Truncate(time.Second)
}

// tenant returns the one tenant that passes a test. A rotation may give two the same token, which then counts for neither.
func (g *Gate) tenant(is func(*settings.Tenant) bool) (found *settings.Tenant) {
	for _, t := range g.settings.Tenants {
		if is(t) {
			if found != nil {
				return nil
			}
			found = t
		}
	}
	return found
}

func (g *Gate) byServiceAccount(ctx context.Context, call *Call, text string) (*settings.Tenant, error) {
	token, ok := parseAccountToken(text)
	tenants := slices.Collect(maps.Values(g.settings.Tenants))
	named := slices.ContainsFunc(tenants, func(t *settings.Tenant) bool { return t.HasAccount(token.claimed) })
	if !ok || (!named && !slices.ContainsFunc(tenants, func(t *settings.Tenant) bool { return len(t.ServiceAccounts) > 0 })) {
		return nil, nil
	}
	found, err := g.reviewer.review(ctx, token, named)
	if err != nil {
		return nil, err
	}
	if found.Account == "" {
		return nil, route.Unauthenticated.Errorf("the token is not a ServiceAccount's for the audience %q, or is no longer valid; the API server says: %.300s",
			g.settings.Audience, cmp.Or(found.Objection, "nothing"))
	}
	call.signBy(kube.AccountPrefix + strings.Replace(found.Account, "/", ":", 1))
	call.Cause.Change.Credential = found.Details
	t := g.tenant(func(t *settings.Tenant) bool { return t.HasAccount(found.Account) })
	if t == nil {
		return nil, route.Forbidden.Errorf("ServiceAccount %s is not among those the operator named (LIVEROUTE_SERVICE_ACCOUNTS)", found.Account)
	}
	return t, nil
}
