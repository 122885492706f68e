package e2e

import (
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"testing"

	"github.com/liveroute/liveroute/events"
	"github.com/liveroute/liveroute/events/route"
)

// allowTokenReview binds that role to the function's account.
func (e *env) allowTokenReview() {
	must(e.cluster.Kubectl(e.Context(), "", "create", "clusterrolebinding", e.ns, "--clusterrole=liveroute-token-review", "--serviceaccount="+e.ns+":liveroute"))(e)
	e.awaitRight("", "create", "tokenreviews.authentication.k8s.io", true)
}

func (e *env) accountToken(name string, audiences ...string) string {
	e.apply(`{apiVersion: v1, kind: ServiceAccount, metadata: {name: %s}}`, name)
	return must(e.cluster.Token(e.Context(), e.ns, name, audiences...))(e)
}

func TestServiceAccountsAreAcceptedByAudienceAndName(t *testing.T) {
	e := onTraefik3(t, setup{replicas: 1})
	const trigger = "requests-oidc-eventing.knative.dev-trigger"
	f := e.startFunction(vars{"LIVEROUTE_TOKEN": "", "LIVEROUTE_EVENT_TOKEN": "", "LIVEROUTE_SERVICE_ACCOUNTS": e.ns + "/" + trigger})
	r, good := to("/a", e.pod("a").url), e.accountToken(trigger, "liveroute")
	f.as(good).send(events.TypeAdd, r).refused(route.Unavailable, "tokenreviews")

	e.allowTokenReview()
	f.as(e.accountToken(trigger)).send(events.TypeAdd, r).refused(route.Unauthenticated, `audience "liveroute"`)
	f.as(e.accountToken(trigger, "another")).post(r).refused(route.Unauthenticated)
	f.as(e.accountToken("stranger", "liveroute")).post(r).refused(route.Forbidden, "stranger")
	f.as(good + "x").post(r).refused(route.Unauthenticated)
	equal(t, "objects", e.kinds(), "")
	f.as(good).send(events.TypeAdd, r).want(http.StatusOK).event(events.TypeReady)

	// A Trigger that is made again has a new account of the same name, and Knative goes on sending the old one's token.
	stale := e.accountToken(trigger, "liveroute")
	must(e.cluster.Kubectl(t.Context(), "", "-n", e.ns, "delete", "serviceaccount", trigger))(t)
	e.accountToken(trigger)
	e.eventually(func() error {
		return is("status", f.as(stale).call(http.MethodGet, "/v1/routes", nil).status, http.StatusUnauthorized)
	})
	f.as(stale).post(r).refused(route.Unauthenticated, "the API server says", "UID")
}

func TestPeopleActThroughTheirTenantsAccount(t *testing.T) {
	e := onTraefik3(t, setup{replicas: 1, roles: tenantRoles})
	e.allowTokenReview()
	config := fmt.Sprintf("tenants: {default: {host: d.example}, team: {namespaces: [%s], host: t.example, tokenFile: %q}}", e.ns, e.file("team-token"))
	f, proxy := e.proxied(vars{"K_SERVICE": "edge", "LIVEROUTE_CONFIG": e.file(config)})
	f.as(e.accountToken("edge-as-team", "liveroute")).add(to("/", e.pod("a").url))
	equal(t, "the team's routes", f.as("team-token").paths(), "t.example/")
	equal(t, "the default tenant's", f.as(e.accountToken("edge-as-default", "liveroute")).paths(), "")
	f.as(e.accountToken("edge-as-team")).post(nil).refused(route.Unauthenticated, "audience")

	proxy.take()
	for _, token := range []string{"a.b.c", e.accountToken("edge-as-nobody", "liveroute"), e.accountToken("liveroute-as-team", "liveroute")} {
		f.as(token).post(nil).refused(route.Unauthenticated)
	}
	equal(t, "reviews of tokens that could be nobody's", len(proxy.take()), 0)
}

func TestWhatSinkBindingInjects(t *testing.T) {
	e := onTraefik3(t, setup{replicas: 1})
	heard := make(chan http.Header, 10)
	broker := httptest.NewTLSServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { heard <- r.Header }))
	t.Cleanup(broker.Close)
	r, tokenFile := to("/a", e.pod("a").url), filepath.Join(t.TempDir(), "token")
	e.startFunction(vars{"K_SINK": broker.URL}).post(r).refused(route.Unavailable, "certificate")

	f := e.startFunction(vars{
		"K_SINK":                    broker.URL,
		"K_CA_CERTS":                string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: broker.Certificate().Raw})),
		"K_CE_OVERRIDES":            `{"extensions": {"site": "Zürich 1"}}`,
		"LIVEROUTE_OIDC_TOKEN_FILE": tokenFile,
	})
	for _, token := range []string{"first", "rotated"} {
		e.ok(os.WriteFile(tokenFile, []byte(token+"\n"), 0o600))
		f.send(events.TypeAdd, r, "Ce-Id", "%22caf%c3%a9%22").want(http.StatusOK)
		header := <-heard
		equal(t, "Authorization", header.Get("Authorization"), "Bearer "+token)
		equal(t, "Ce-Site", header.Get("Ce-Site"), "Z%C3%BCrich%201")
		equal(t, "Ce-Causationid", header.Get("Ce-Causationid"), "%22caf%c3%a9%22")
	}

	consent := f.as("").call(http.MethodOptions, "/", nil, "WebHook-Request-Origin", "events.example").want(http.StatusOK).header
	equal(t, "consent", consent.Get("WebHook-Allowed-Origin")+" "+consent.Get("WebHook-Allowed-Rate")+" "+consent.Get("Allow"), "events.example * OPTIONS, POST")
}
