package traefik

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/liveroute/liveroute/events/route"
	"github.com/liveroute/liveroute/kube/probe"
	"github.com/liveroute/liveroute/kube/record"
)

// This file finds out whether a route with allow is closed.

func errLetsAllIn(login string) error {
	return route.Invalid.Errorf("allow: the login at %s lets in a request without a session; LIVEROUTE_LOGIN_URL must name an oauth2-proxy "+
		"whose trusted-ip and skip-auth-route leave out Traefik and %s", login, checkPath)
}

// loginFresh is how long a login's own word holds. The replicas are asked each time.
const loginFresh = 10 * time.Second

// vetLogin asks a revision's login before anything is written, since one that lets everyone in would leave the route open.
// served is set if the revision is served with this very login already.
func (p *proxy) vetLogin(ctx context.Context, rev *record.Revision, served bool) error {
	login := rev.Login.URL
	letsAllIn, err := p.openLogins.Load(ctx, "ask the login", login, loginFresh, func(ctx context.Context) (bool, error) {
		u, _ := url.Parse(login) // the settings have checked it
		v := &probe.Visit{Port: probe.Port{Kind: "login at", Name: login, Address: u.Host, TLS: u.Scheme == "https"}, Host: u.Hostname()}
		answer, err := v.Ask(ctx, u.EscapedPath()+checkPath)
		return answer.Status/100 == 2, err
	})
	switch {
	case letsAllIn:
		return probe.Place(rev, probe.Placement{Harm: errLetsAllIn(login)})
	case err != nil && !served:
		return route.Unavailable.Errorf("nothing was written, since the route could not be shown to be closed: the class %w; see that it is up, and lets the function in", err)
	}
	return nil
}

// closed asks for the route's page without a session, and passes if the login turns that away.
func (q questions) closed(ctx context.Context, v *probe.Visit) (warning string, _ error) {
	answer, err := v.Ask(ctx, q.Route.Page())
	switch status := answer.Status; {
	case errors.Is(err, probe.ErrClientCertificate): // which turns it away too
		return "", nil
	case errors.Is(err, probe.ErrSilent):
		return "", fmt.Errorf("has not shown that the route is closed, for which it must reach the login at %s: it %w", q.Login.URL, err)
	case err != nil:
		return "", fmt.Errorf("has not shown that the route is closed: it %w", err)
	case answer.Header.Get(admittedHeader) != "":
		return "", probe.Unsupported(errLetsAllIn(q.Login.URL))
	case status/100 == 3 || status == http.StatusUnauthorized || status == http.StatusForbidden:
		return signInWarning(v.Host, answer), nil
	}
	fault := fmt.Errorf("keeps the route closed, but answers %d in place of a sign-in; see that the login at %s is up, and that Traefik can reach it", answer.Status, q.Login.URL)
	return "", probe.Astray{Answer: answer}.Explained(probe.Blocked(fault))
}

// signInWarning reads from the login's redirect whether a browser could finish its sign-in for a host. A program with a token needs none.
func signInWarning(host string, answer probe.Answer) string {
	to, err := url.Parse(answer.Header.Get("Location"))
	if err != nil || host == "" {
		return ""
	}
	callback, err := url.Parse(to.Query().Get("redirect_uri"))
	if err != nil || callback.Host == "" || callback.Hostname() == host {
		return ""
	}
	shared := slices.ContainsFunc((&http.Response{Header: answer.Header}).Cookies(), func(c *http.Cookie) bool {
		domain := "." + strings.TrimPrefix(c.Domain, ".")
		return strings.HasSuffix("."+host, domain) && strings.HasSuffix("."+callback.Hostname(), domain)
	})
	_, back, readable := strings.Cut(to.Query().Get("state"), ":")
	switch {
	case !shared:
		return fmt.Sprintf("%sshares no cookie between %s and %s, so no browser can sign in; put both below its cookie-domain", probe.OfTheLogin, host, callback.Hostname())
	case readable && !strings.Contains(back, host):
		return fmt.Sprintf("%swould not lead back to %s after a sign-in; give it reverse-proxy, and that host in whitelist-domain", probe.OfTheLogin, host)
	}
	return ""
}
