package traefik

import (
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"testing"

	"github.com/liveroute/liveroute/events/route"
	"github.com/liveroute/liveroute/kube/probe"
	"github.com/liveroute/liveroute/kube/record"
)

func TestSessionCookie(t *testing.T) {
	const signed = "djIuX29h-_==|1798900000|J0zfq-_GYuHkq3VQ3c3y7kzYB0F4r0P0YQ1b9y6m0aA="
	for cookies, want := range map[string]bool{
		"_oauth2_proxy=x":                       true,
		"a=b; __Secure-sso=" + signed:           true,
		"staff=" + signed + "; a=b":             true,
		"sso_0=djIuX29h|17989; sso_1=00000|J0=": true,
		"_oauth2_proxy_AbC_csrf=" + signed:      false,
		"cart=7; _ga_1=GS1.1":                   false,
		`jupyterhub-hub-login="2|1:0|10:1798900000|20:jupyterhub-hub-login|44:YWJj|0a1b"; _xsrf=2|ab|cd|1798900000`: false,
	} {
		if got := regexp.MustCompile(sessionCookie).MatchString(cookies); got != want {
			t.Errorf("%s: got %t", cookies, got)
		}
	}
}

func TestOnlyTheLoginGetsItsCookies(t *testing.T) {
	own, pod := record.Backend{Service: "sso"}, record.Backend{PodIP: "10.0.0.7"}
	for _, tc := range []struct {
		login, namespace string
		backend          record.Backend
		errorPage        *record.Backend
		gets             bool
	}{
		{"http://sso.login.svc.cluster.local:4180", "login", own, nil, true},
		{"http://sso.login.svc", "login", own, nil, true},
		{"http://sso.login", "login", own, nil, true},
		{"http://sso", "traefik", own, nil, true},
		{"http://10.0.0.7:4180", "team", pod, nil, true},
		{"http://sso.login", "team", own, nil, false},
		{"http://sso.login", "login", own, &pod, false},
		{"https://sso.example.org", "example", own, nil, false},
	} {
		other := &Config{Class: &probe.Class{ServiceNamespace: "traefik", LoginURL: tc.login}}
		config := &Config{Class: &probe.Class{ServiceNamespace: "traefik"}, Others: []*Config{other}}
		rev := &record.Revision{Route: route.Route{Protocol: route.HTTP, Namespace: tc.namespace}, Backends: []record.Backend{tc.backend}, ErrorPage: tc.errorPage}
		if config.fitLogin(rev); shunsSessions(rev) == tc.gets {
			t.Errorf("%+v: got %+v", tc, rev.Login)
		}
	}
}

func TestSignInWarning(t *testing.T) {
	const host = "lab.apps.example"
	for _, tc := range []struct{ callback, domain, state, want string }{
		{"login.apps.example", "apps.example", "n:https://" + host + "/", ""},
		{"login.apps.example", ".apps.example", "ZW5jb2RlZA", ""},
		{host, "", "n:/", ""},
		{"login.apps.example", "", "n:https://" + host + "/", "cookie-domain"},
		{"login.example", "apps.example", "n:https://" + host + "/", "cookie-domain"},
		{"login.apps.example", "apps.example", "n:/", "whitelist-domain"},
	} {
		query := url.Values{"redirect_uri": {"https://" + tc.callback + "/oauth2/callback"}, "state": {tc.state}}
		got := signInWarning(host, probe.Answer{Header: http.Header{"Location": {"https://id.example/?" + query.Encode()}, "Set-Cookie": {"csrf=1; Domain=" + tc.domain}}})
		if (got == "") != (tc.want == "") || !strings.Contains(got, tc.want) {
			t.Errorf("%+v: got %q", tc, got)
		}
	}
}
