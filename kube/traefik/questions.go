package traefik

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/liveroute/liveroute/events/route"
	"github.com/liveroute/liveroute/kube"
	"github.com/liveroute/liveroute/kube/probe"
	"github.com/liveroute/liveroute/kube/record"
)

// questions are those that one revision's probe rules can answer. Each error is words to follow the replica's name.
type questions struct {
	*record.Revision
	*probe.Confirmation
	memory *probe.Memory
	config *Config
	rec    *record.Record
	staged bool
	tokens tokens
}

func newQuestions(c *probe.Confirmation, m *probe.Memory, config *Config, rec *record.Record, rev *record.Revision) questions {
	staged := rec.Staged.Is(rev)
	return questions{rev, c, m, config, rec, staged, tokensOf(rev, staged)}
}

// onEach asks a question on each visit, until one fails.
func onEach(ctx context.Context, visits []*probe.Visit, question func(context.Context, *probe.Visit) error) error {
	for _, v := range visits {
		if err := question(ctx, v); err != nil {
			return err
		}
	}
	return nil
}

func (x questions) checkEndpoints(ctx context.Context) error {
	return x.memory.CheckEndpoints(ctx, x.Store, x.rec, x.Revision)
}

// loaded passes once the replica has the revision, whatever other routes it has.
func (x questions) loaded(ctx context.Context, v *probe.Visit) error {
	if x.ProbeRules != record.AllTrials { // as for a sentinel, which nothing outranks
		return x.badge(ctx, v, anyone, x.Route.Page())
	}
	return x.badge(ctx, v, x.tokens.loaded(), x.Route.Page())
}

// reached passes if the request for the route's URL meets the revision.
func (x questions) reached(ctx context.Context, v *probe.Visit) error {
	return x.badge(ctx, v, anyone, probe.Pages(x.Route)...)
}

// warnings tells of a certificate that a visit met, and that is not the one which the class names.
func (x questions) warnings(v *probe.Visit) route.Warnings {
	switch tls := cmp.Or(x.config.TLS, &TLS{}); {
	case tls.SecretName != "":
		return v.Warnings(fmt.Sprintf("that the Secret %s/%s of LIVEROUTE_TLS exists and covers it", x.Route.Namespace, tls.SecretName))
	case tls.CertResolver != "":
		return v.Warnings(fmt.Sprintf("that the resolver %s of LIVEROUTE_TLS gets one", tls.CertResolver))
	}
	return nil
}

// askBackends adds to what was seen the word of the backends themselves, where the route needs that.
func (x questions) askBackends(ctx context.Context, visits []*probe.Visit, seen probe.Seen) (probe.Seen, error) {
	switch {
	case x.Route.Probe != nil && (x.ProbeRules != record.NoRules || !x.staged):
		seen.By |= route.ByProbe
		return seen, onEach(ctx, visits, x.probe)
	case x.Route.Probe == nil && x.Route.Protocol == route.HTTP && !x.staged && x.ShowsCertificate():
		return seen, onEach(ctx, visits, x.admitted)
	}
	return seen, nil
}

// probe sends the route's probe to each destination, or through the route itself where that is the same.
func (x questions) probe(ctx context.Context, v *probe.Visit) error {
	send := func(target string, to []record.Backend) error {
		return probe.AskEachServer(ctx, x.Store, x.memory, x.rec, to, func(ctx context.Context) error {
			answer, err := x.Visit(v.Port, v.Host).AskWithin(ctx, probe.BackendTime, target)
			if err != nil {
				return fmt.Errorf("failed the probe: it %w", err)
			}
			return probe.Judge(answer, x.Tag())
		})
	}
	path := probe.PathOf(x.Route)
	if !probesApart(x.Revision, x.staged) {
		return send(path, x.Backends)
	}
	for i, b := range x.Backends {
		if err := send(path+query(x.tokens.probe(i)), x.Backends[i:i+1]); err != nil && len(x.Backends) > 1 {
			return fmt.Errorf("%w (%s)", err, probe.Describe(b))
		} else if err != nil {
			return err
		}
	}
	return nil
}

// serversOf returns a reader of each host:port that may serve a destination.
func (x questions) serversOf(destination int) func(context.Context) (kube.Servers, error) {
	return func(ctx context.Context) (kube.Servers, error) {
		return x.Store.Servers(ctx, x.rec, x.Backends[destination])
	}
}

// badge asks what this revision's badge must answer, on each of some paths.
func (x questions) badge(ctx context.Context, v *probe.Visit, token string, paths ...string) error {
	for _, path := range paths {
		target := path + query(token)
		answer, err := v.Ask(ctx, target)
		id, revision := readBadge(answer)
		switch {
		case err != nil:
			return err
		case revision == x.Tag():
		case answer.Status == http.StatusBadRequest && answer.Header.Get("Content-Type") == "" && deniedEscape(path, nil) != "":
			return refusesEscape(v.Name, deniedEscape(path, nil))
		default:
			return probe.Astray{Answer: answer, Port: v.Port, Target: target, Route: id}
		}
	}
	return nil
}

// escapeSettings holds the setting by which an entry point allows each escape that a route's path can have.
var escapeSettings = map[string]string{
	"%5C": "allowEncodedBackSlash", "%3B": "allowEncodedSemicolon", "%25": "allowEncodedPercent", "%3F": "allowEncodedQuestionMark", "%23": "allowEncodedHash",
}

// deniedEscape names the settings that a path needs, but for those that are known to be allowed.
func deniedEscape(path string, allowed map[string]bool) string {
	var settings []string
	for _, escape := range slices.Sorted(maps.Keys(escapeSettings)) {
		if strings.Contains(path, escape) && !allowed[escapeSettings[escape]] {
			settings = append(settings, escapeSettings[escape])
		}
	}
	return strings.Join(settings, " and ")
}

func refusesEscape(entryPoint, settings string) error {
	return probe.Blocked(fmt.Errorf("answers 400 to this path on entry point %q; turn on its http.encodedCharacters.%s", entryPoint, settings))
}

// unrivalled asks the rule just below the route's own, which any router that ties with that outranks.
func (x questions) unrivalled(ctx context.Context, v *probe.Visit) error {
	err := x.badge(ctx, v, x.tokens.rank(), x.Route.Page())
	var astray probe.Astray
	if !errors.As(err, &astray) {
		return err
	}
	// That rule may tie with the route for the path above, which is no rival of this one.
	id := x.Route.Identity()
	root := route.Identity{Protocol: route.HTTP, Host: id.Host, Path: "/"}
	switch {
	case astray.Route == id.ID():
		return probe.Blocked(errors.New("has the route, but has it twice, so that either may take its requests; delete the IngressRoute of this name in the other namespace"))
	case astray.Route != "" || (rulesOf(x.rec, x.Revision).own().priority-1 == usualPriority(root) && mayBeCatchAll(ctx, v, astray)):
		return nil
	}
	return probe.Blocked(fmt.Errorf("has the route, but something else with its priority, or just below, competes for the request on entry point %q", v.Name))
}

// mayBeCatchAll reports whether what gave an answer may be a neighbour that takes the root too.
func mayBeCatchAll(ctx context.Context, v *probe.Visit, astray probe.Astray) bool {
	root, err := v.Ask(ctx, "/"+query(anyone))
	ours, _ := readBadge(root)
	unrouted := isUnrouted(root) && astray.Status != http.StatusNotFound
	return err != nil || (ours == "" && !unrouted)
}

// isUnrouted reports whether an answer is Traefik's own for a request that no router takes.
func isUnrouted(answer probe.Answer) bool {
	return answer.Status == http.StatusNotFound && answer.Header.Get("Content-Length") == strconv.Itoa(len("404 page not found\n"))
}

// admitted asks the backend itself, since Traefik takes a Secret that is missing or wrong without a word.
// No answer is no evidence against it.
func (x questions) admitted(ctx context.Context, v *probe.Visit) error {
	answer, _ := v.Ask(ctx, x.Route.Page())
	if answer.Status < http.StatusInternalServerError {
		return nil
	}
	return probe.Blocked(fmt.Errorf("has the route, but answers %d: the backend is not up, or the Secrets of LIVEROUTE_BACKEND_CLIENT_SECRET "+
		"and LIVEROUTE_BACKEND_CA_SECRET in namespace %s are missing or not those that it needs", answer.Status, x.Route.Namespace))
}

func (x questions) passthrough() *probe.Passthrough {
	if x.Route.Protocol != route.Passthrough || !hasBadge(x.Revision) || (x.ProbeRules == record.Badge && x.staged) {
		return nil
	}
	p := &probe.Passthrough{Memory: x.memory}
	if !x.staged {
		p.Name = x.Route.Host
	}
	if x.ProbeRules == record.Badge {
		p.Aliases = []probe.Alias{{Name: probe.ServerName(x.tokens.loaded())}}
		return p
	}
	p.Protocol, p.Past = x.tokens.rank(), x.tokens.past()
	for i, b := range x.Backends {
		alias := probe.Alias{Name: probe.ServerName(x.tokens.servers(i))}
		if b.External == "" { // which always has its one server
			alias.Servers = x.serversOf(i)
		}
		p.Aliases = append(p.Aliases, alias)
	}
	return p
}
