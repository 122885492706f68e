package traefik

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"net"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/liveroute/liveroute/kube/probe"
)

// value is a setting to change, as the chart and the environment name it.
type value struct {
	field, variable string
	to              any
}

// spell words some values so that they can be pasted.
func (c *Config) spell(values ...value) string {
	var fields, variables []string
	for _, v := range values {
		text, plain := fmt.Sprint(v.to), fmt.Sprint(v.to)
		if list, is := v.to.([]string); is {
			text, plain = "["+strings.Join(list, ", ")+"]", strings.Join(list, ",")
		}
		fields, variables = append(fields, v.field+": "+text), append(variables, v.variable+"="+plain)
	}
	if all := strings.Join(fields, ", "); c.Name != "default" {
		return fmt.Sprintf("use the chart values `classes: {%s: {%s}}`", c.Name, all)
	}
	return fmt.Sprintf("use the chart values `settings: {%s}`, or %s", strings.Join(fields, ", "), strings.Join(variables, " "))
}

// advice says what to set so that clients arrive, besides what the caller has found.
func (a approach) advice(more ...value) string {
	if all := append(more, a.workingValues()...); all != nil {
		return a.config.spell(all...)
	}
	return "add the route again, which gives it the URL that works now; if that is not enough, correct the class's entry points or LIVEROUTE_PUBLIC_URL"
}

// adviceWithout is for a route that an entry point redirects.
func (a approach) adviceWithout(entryPoint string) string {
	e, others := a.entryPoints[entryPoint], a.entryPoints
	e.redirectsTo = cmp.Or(e.redirectsTo, ":443")
	a.entryPoints = setups{}
	maps.Copy(a.entryPoints, others)
	a.entryPoints[entryPoint] = e
	return a.advice()
}

// secureEntryPoint returns the one that is most likely meant for HTTPS, or nothing.
func (a approach) secureEntryPoint() string {
	var candidates []string
	for _, name := range a.config.EntryPoints {
		to := a.entryPoints[name].redirectsTo
		number, _ := strconv.Atoi(strings.TrimPrefix(to, ":"))
		candidates = append(candidates, to, a.leadsTo[number])
	}
	if public := a.config.PublicURL; public != nil && public.Scheme == "https" {
		candidates = append(candidates, a.leadsTo[portOf(probe.ClientOf(*public, ""))])
	}
	candidates = append(candidates, a.leadsTo[443], "websecure")
	for _, name := range slices.Sorted(maps.Keys(a.entryPoints)) {
		if tls := a.entryPoints[name].tls; tls != nil && tls != mayServeTLS {
			candidates = append(candidates, name)
		}
	}
	return a.firstOpen(true, candidates...)
}

// firstOpen returns the first of some entry points that exists, and lets its clients reach a router that has TLS, or has none.
func (a approach) firstOpen(tls bool, names ...string) string {
	for _, name := range names {
		if e, exists := a.entryPoints[name]; exists && !e.turnsAway(tls || e.tls != nil, a.endsTLS()) {
			return name
		}
	}
	return ""
}

// workingValues returns what the class's entry points and TLS should be, where they are not.
func (a approach) workingValues() (values []value) {
	config := a.config
	want := slices.DeleteFunc(slices.Clone(config.EntryPoints), func(name string) bool { return a.firstOpen(config.TLS != nil, name) == "" })
	exposed := slices.Collect(maps.Values(a.leadsTo))
	unreached := !slices.ContainsFunc(want, func(name string) bool { return !a.outside || slices.Contains(exposed, name) })
	public, needed := probe.ClientOf(*cmp.Or(config.PublicURL, &url.URL{}), ""), ""
	if config.TLS != nil && a.endsTLS() {
		values = []value{{"tls", "LIVEROUTE_TLS", "none"}}
	}
	if !public.HTTPS && config.TLS == nil && (config.PublicURL != nil || unreached) {
		needed = a.firstOpen(false, a.leadsTo[portOf(public)])
	}
	if needed == "" && (public.HTTPS || unreached) {
		needed = a.secureEntryPoint()
		if e, exists := a.entryPoints[needed]; exists && config.TLS == nil && !a.mayEndTLS && (e.tls == nil || e.tls == mayServeTLS) {
			// A class's TLS is for all its entry points.
			want, values = nil, []value{{"tls", "LIVEROUTE_TLS", "default"}}
		}
	}
	if needed != "" && !slices.Contains(want, needed) {
		want = append(want, needed)
	}
	if len(want) > 0 && !slices.Equal(want, config.EntryPoints) {
		values = slices.Insert(values, 0, value{"entryPoints", "LIVEROUTE_ENTRYPOINTS", want})
	}
	return values
}

// oldAPIPort is the one that Traefik's chart had before its version 33.
const oldAPIPort = 9000

// adviceWithoutAPI says what would work with a replica whose API has not answered. It is empty if the replica answers nothing at all.
func (p *byAPI) adviceWithoutAPI(ctx context.Context, r probe.Replica) string {
	if p.ServiceName == "" {
		return "turn the API on, at that address"
	}
	advice, _ := p.advice.Load(ctx, "ask the entry points", r.IP, time.Second, func(ctx context.Context) (string, error) {
		ctx, cancel := context.WithTimeout(ctx, time.Second)
		defer cancel()
		entryPoints, err := askPorts(ctx, r, nil)
		if err != nil {
			return "", nil
		}
		a, _ := p.approachTo(ctx, r, entryPoints)
		r.API = "http://" + net.JoinHostPort(r.IP, strconv.Itoa(oldAPIPort))
		if _, err := p.api.Version(ctx, r); err == nil && p.APIPort != oldAPIPort {
			return a.advice(value{"traefikAPIPort", "LIVEROUTE_TRAEFIK_API_PORT", oldAPIPort}), nil
		}
		return "it takes requests, so " + a.advice(value{"confirm", "LIVEROUTE_CONFIRM", "traffic"}), nil
	})
	return advice
}

// withAdvice completes the error of a reading that no replica's API gave.
func (p *byAPI) withAdvice(ctx context.Context, err error) error {
	if r := p.lastFound.Load(); r != nil && err != nil {
		if advice := p.adviceWithoutAPI(ctx, *r); advice != "" {
			return fmt.Errorf("%w; %s", err, advice)
		}
	}
	return err
}
