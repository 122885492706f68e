package traefik

import (
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"testing"

	"github.com/liveroute/liveroute/events/route"
	"github.com/liveroute/liveroute/kube/probe"
	"github.com/liveroute/liveroute/kube/record"
	"github.com/liveroute/liveroute/kube/traefik/api"
)

func TestWhereAURLLeads(t *testing.T) {
	chart := front{leadsTo: map[int]string{80: "web", 443: "websecure"}, addresses: []string{"192.0.2.1"}, outside: true}
	inside := front{leadsTo: chart.leadsTo}
	unusual := front{leadsTo: map[int]string{8080: "web", 4443: "websecure"}, outside: true}
	offloading := front{leadsTo: map[int]string{80: "web", 443: "web"}, outside: true, mayEndTLS: true}
	for name, tc := range map[string]struct {
		front               front
		entryPoints, public string
		web                 setup
		// want is the URL, with any warning, or else the words of the fault.
		want string
	}{
		"plain":                          {chart, "web", "", setup{}, "http://a.example"},
		"an entry point's TLS":           {chart, "websecure", "", setup{}, "https://a.example"},
		"plain comes first":              {chart, "websecure web", "", setup{}, "http://a.example"},
		"unless it is upgraded":          {chart, "web websecure", "", setup{upgrades: true}, "https://a.example"},
		"nothing but that":               {chart, "web", "", setup{upgrades: true}, "{entryPoints: [websecure]}"},
		"a load balancer's other port":   {unusual, "websecure", "", setup{}, "https://a.example:4443"},
		"a load balancer that ends TLS":  {offloading, "web", "", setup{upgrades: true, trustsOthers: true}, "https://a.example"},
		"whose plain port is not used":   {offloading, "web", "", setup{}, "https://a.example"},
		"an entry point that it lacks":   {offloading, "websecure", "", setup{}, "{entryPoints: [websecure, web]}"},
		"https, on another entry point":  {chart, "web", "https://direct.example", setup{trustsOthers: true}, "{entryPoints: [web, websecure]}"},
		"and a name that DNS lacks":      {chart, "web", "https://unknown.example", setup{}, "{entryPoints: [web, websecure]}"},
		"which may be a trusted proxy's": {chart, "web", "https://unknown.example", setup{trustsOthers: true}, "https://unknown.example, with a warning"},
		"another proxy's name":           {chart, "web", "https://proxy.example", setup{}, "https://proxy.example, with a warning"},
		"a port that it has closed":      {front{leadsTo: map[int]string{443: "websecure"}, addresses: chart.addresses, outside: true}, "web", "http://192.0.2.1", setup{}, "{entryPoints: [web, websecure]}"},
		"no load balancer":               {inside, "web", "https://unknown.example", setup{}, "https://unknown.example, with a warning"},
		"http, where only HTTPS is":      {chart, "websecure", "http://direct.example", setup{}, "https://direct.example"},
	} {
		config := &Config{Class: &probe.Class{Name: "default"}, EntryPoints: strings.Fields(tc.entryPoints)}
		rev := &record.Revision{Route: route.Route{Protocol: route.HTTP, Host: "a.example", Path: "/"}}
		if tc.public != "" {
			config.PublicURL, _ = url.Parse(tc.public)
			rev.Route.Host = ""
		}
		resolve := func(name string) []string {
			return map[string][]string{"192.0.2.1": {"192.0.2.1"}, "direct.example": {"192.0.2.1"}, "proxy.example": {"192.0.2.2"}}[name]
		}
		s := surroundings{approach: approach{tc.front, setups{"web": tc.web, "websecure": {tls: &api.TLS{}}}, config, resolve}}
		base := probe.Reached(config.impliedURL(), s.reachOf(rev.Route, s.serving(rev)))
		client := probe.ClientOf(base, rev.Route.Host)
		got := base.Scheme + "://" + probe.HostPort(client.Host, client.Port)
		if _, warnings, err := s.visits(new(probe.Confirmation), client, s.serving(rev)); err != nil {
			got = valuesInAdvice.FindString(err.Error())
		} else if warnings != nil {
			got += ", with a warning"
		}
		if got != tc.want {
			t.Errorf("%s: got %s, want %s", name, got, tc.want)
		}
	}
}

var valuesInAdvice = regexp.MustCompile(`\{.*\}`)

func TestWhatAnEntryPointHides(t *testing.T) {
	const target = "/app?liveroute-probe=route"
	answer := func(status int, location string) error {
		return probe.Astray{Answer: probe.Answer{Status: status, Header: http.Header{"Location": {location}}}, Target: target}
	}
	for _, tc := range []struct {
		middleware string
		fault      error
		want       bool
	}{
		{"", probe.ErrSilent, true},
		{"", &net.OpError{Op: "dial"}, true},
		{"", probe.ErrClientCertificate, true},
		{"", probe.ErrHandshake, false},
		{"", errors.New("EOF"), false},
		{"", answer(401, ""), false},
		{"basicauth", answer(401, ""), true},
		{"ipallowlist", answer(403, ""), true},
		{"ipallowlist", answer(200, ""), false},
		{"forwardauth", answer(302, "https://login.example/?rd=https://a.example"+target), true},
		{"forwardauth", answer(301, "https://a.example"+target), false},
		{"forwardauth", answer(500, ""), false},
		{"forwardauth", answer(421, ""), false},
		{"headers", answer(403, ""), false},
		{"redirectregex", answer(302, "https://elsewhere.example/"), false},
		{"ratelimit", answer(429, ""), true},
		{"some-plugin", answer(200, ""), true},
	} {
		var s setup
		if tc.middleware != "" {
			s.steps = []api.Middleware{{Name: "a@file", Type: tc.middleware}}
		}
		if got := s.hides(fmt.Errorf("it %w", tc.fault), &probe.Visit{Host: "a.example"}); got != tc.want {
			t.Errorf("%q, and %v: got %t", tc.middleware, tc.fault, got)
		}
	}
}
