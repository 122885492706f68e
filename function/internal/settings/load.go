package settings

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/cloudevents/sdk-go/v2/event"
	duckv1 "knative.dev/pkg/apis/duck/v1"

	"github.com/liveroute/liveroute/events"
	"github.com/liveroute/liveroute/kube"
)

// Load reads the settings from the environment. namespace is the function's own.
// Its error names every mistake.
func Load(values map[string]string, namespace string) (*Settings, error) {
	env := &environment{values: values}
	s := &Settings{Namespace: namespace, Timeout: 25 * time.Second, MaxRequests: 256}
	name := cmp.Or(values["K_SERVICE"], "liveroute")
	s.Author.Source, s.Audience = "/liveroute/"+namespace+"/"+name, "liveroute"
	read(env, "LIVEROUTE_TIMEOUT", "", &s.Timeout, parseDuration)
	read(env, "LIVEROUTE_MAX_REQUESTS", "", &s.MaxRequests, parseCount)
	read(env, "LIVEROUTE_OIDC_AUDIENCE", "", &s.Audience, parseText)
	read(env, "LIVEROUTE_SWEEP_TOKEN", "", &s.SweepTokens.fixed, listOf(parseText))
	read(env, "K_CE_OVERRIDES", "", &s.Author.Overrides, parseOverrides)

	s.Classes = map[string]*Class{DefaultName: readClass(env, DefaultName)}
	s.Tenants = map[string]*Tenant{DefaultName: readTenant(env, DefaultName, s.Namespace, values)}
	return s, errors.Join(env.errs...)
}

func readClass(s source, name string) *Class {
	c := &Class{Name: name, APIPort: 8080, Edge: kube.Edge{EntryPoints: []string{"web"}, PassthroughEntryPoints: []string{"websecure"}}}
	var service string
	read(s, "LIVEROUTE_TRAEFIK_SERVICE", "traefikService", &service, parseNamespaced)
	c.ServiceNamespace, c.ServiceName, _ = strings.Cut(service, "/")
	read(s, "LIVEROUTE_TRAEFIK_API_PORT", "traefikAPIPort", &c.APIPort, parsePort)
	read(s, "LIVEROUTE_TRAEFIK_API", "traefikAPI", &c.APIs, listOf(parseAPI))
	read(s, "LIVEROUTE_ENTRYPOINTS", "entryPoints", &c.Edge.EntryPoints, listOf(parseText))
	read(s, "LIVEROUTE_PASSTHROUGH_ENTRYPOINTS", "passthroughEntryPoints", &c.Edge.PassthroughEntryPoints, listOf(parseText))
	read(s, "LIVEROUTE_TLS", "tls", &c.Edge.TLS, parseTLS)
	read(s, "LIVEROUTE_LABELS", "labels", &c.Edge.Labels, parseLabels)
	read(s, "LIVEROUTE_PUBLIC_URL", "publicURL", &c.PublicURL, parseURL)
	read(s, "LIVEROUTE_BACKEND_CA_SECRET", "backendCASecret", &c.BackendCA, parseObjectName)

	byService, serviceAt := s.lookup("LIVEROUTE_TRAEFIK_SERVICE", "traefikService")
	byList, listAt := s.lookup("LIVEROUTE_TRAEFIK_API", "traefikAPI")
	if (byService == "") == (byList == "") {
		s.fail(fmt.Errorf("set exactly one of %s and %s, to say where Traefik's replicas are", serviceAt, listAt))
	}
	return c
}

func readTenant(s source, name, namespace string, env map[string]string) *Tenant {
	t := &Tenant{Name: name, Namespaces: []string{namespace}, Classes: []string{DefaultName}, ServiceRoute: "/svc/{namespace}/{name}/{port}"}
	read(s, "LIVEROUTE_TOKEN", "", &t.Tokens.fixed, listOf(parseText))
	read(s, "LIVEROUTE_EVENT_TOKEN", "", &t.EventTokens.fixed, listOf(parseText))
	read(s, "LIVEROUTE_SERVICE_ACCOUNTS", "serviceAccounts", &t.ServiceAccounts, listOf(parseServiceAccount))
	read(s, "LIVEROUTE_ALLOW_ANONYMOUS", "", &t.Anonymous, parseBool)
	read(s, "LIVEROUTE_NAMESPACE", "namespaces", &t.Namespaces, listOf(parseName))
	read(s, "LIVEROUTE_HOST", "host", &t.Host, parseHost)
	read(s, "LIVEROUTE_TARGET_CIDRS", "targetCIDRs", &t.TargetCIDRs, listOf(parseCIDR))
	read(s, "LIVEROUTE_TARGET_DOMAINS", "targetDomains", &t.TargetDomains, listOf(parseDomain))
	read(s, "LIVEROUTE_HUB_HOST_ROUTING", "hubHostRouting", &t.HubHostRouting, parseBool)
	read(s, "LIVEROUTE_DASK_MODE", "daskMode", &t.DaskWrite, parseDaskMode)
	read(s, "LIVEROUTE_DASK_PREFIX", "daskPrefix", &t.DaskPrefix, parsePrefix)
	read(s, "LIVEROUTE_SERVICE_ROUTE", "serviceRoute", &t.ServiceRoute, parseServiceRoute)
	read(s, "K_SINK", "sink", &t.Sink, func(url string) (*events.Sink, error) {
		return events.NewSink(url, env["K_CA_CERTS"], cmp.Or(env["LIVEROUTE_OIDC_TOKEN_FILE"], "/oidc/token"))
	})
	if !t.HasCredential() && !t.Anonymous {
		_, where := s.lookup("LIVEROUTE_TOKEN", "tokenFile")
		s.fail(fmt.Errorf("%s is not set, nor any other credential; anyone who can reach the function could take over traffic (LIVEROUTE_ALLOW_ANONYMOUS=true accepts that)", where))
	}
	return t
}

// HasCredential reports whether there is a way to prove being the tenant.
func (t *Tenant) HasCredential() bool {
	return t.Tokens.Set() || t.EventTokens.Set() || len(t.ServiceAccounts) > 0
}

func parseOverrides(s string) (map[string]string, error) {
	var overrides duckv1.CloudEventOverrides
	if err := json.Unmarshal([]byte(s), &overrides); err != nil {
		return nil, errors.New(`not JSON like {"extensions": {"name": "value"}}`)
	}
	trial := event.New()
	for name, value := range overrides.Extensions {
		if err := trial.Context.SetExtension(name, value); err != nil {
			return nil, fmt.Errorf("extension %q: %w", name, err)
		}
	}
	return overrides.Extensions, nil
}
