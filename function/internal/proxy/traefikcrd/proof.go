package traefikcrd

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/liveroute/liveroute/events/route"
	"github.com/liveroute/liveroute/function/internal/proxy/traffic"
	"github.com/liveroute/liveroute/internal/ask"
	"github.com/liveroute/liveroute/internal/replicas"
	"github.com/liveroute/liveroute/internal/trial"
	"github.com/liveroute/liveroute/kube"
	"github.com/liveroute/liveroute/kube/traefik"
)

// examiner holds the questions that one revision's kit can answer.
type examiner struct {
	*kube.Revision
	// want is what Traefik should have made of it.
	want   traefik.Router
	staged bool
	tokens trial.Tokens
	kube   *kube.Client
	rec    *kube.Record
}

func newExaminer(client *kube.Client, edge kube.Edge, rec *kube.Record, rev *kube.Revision) examiner {
	staged := rec.Staged.Is(rev)
	return examiner{rev, client.Router(rec, rev, edge), staged, trial.TokensOf(rev.ID, staged), client, rec}
}

// serversOf returns a reader of each host:port that may serve a destination.
func (x examiner) serversOf(destination int) func(context.Context) (map[string]bool, error) {
	return func(ctx context.Context) (map[string]bool, error) {
		return x.kube.Servers(ctx, x.rec, x.Backends[destination])
	}
}

func (x examiner) proof(edge kube.Edge) traffic.Proof {
	p := traffic.Proof{Doors: x.want.EntryPoints}
	if x.Route.Protocol != route.HTTP {
		p.Passthrough = x.passthrough()
		return p
	}
	if tls := edge.TLS; tls != nil {
		p.OnlyTLS, p.Certificate = true, certificateSource(edge, x.Route.Namespace)
	}
	if x.Kit.HasBadge() && !x.staged {
		p.Loaded, p.Reached = x.badge(trial.Anyone, x.Route.Page()), x.badge(trial.Anyone, traffic.Pages(x.Route)...)
	}
	if x.Kit == trial.Full {
		if p.Loaded, p.Servers = x.badge(x.tokens.Loaded(), x.Route.Page()), x.servers; !x.staged {
			p.Unrivalled = x.unrivalled
		}
	}
	if x.Route.Probe != nil && (x.Kit != trial.None || !x.staged) {
		p.Probe = x.probe
	}
	if x.Route.Probe == nil && !x.staged && x.ShowsCertificate() {
		p.Admitted = x.admitted
	}
	return p
}

func certificateSource(edge kube.Edge, namespace string) string {
	switch {
	case edge.TLS.SecretName != "":
		return fmt.Sprintf("that the Secret %s/%s of LIVEROUTE_TLS exists and covers it", namespace, edge.TLS.SecretName)
	case edge.TLS.CertResolver != "":
		return fmt.Sprintf("that the resolver %s of LIVEROUTE_TLS gets one", edge.TLS.CertResolver)
	}
	return ""
}

// badge returns the question that this revision's badge must answer, on each of some paths.
func (x examiner) badge(token string, paths ...string) traffic.Question {
	return func(ctx context.Context, v *traffic.Visit) error {
		for _, path := range paths {
			target := path + trial.Query(token)
			answer, err := v.Ask(ctx, target)
			id, revision := trial.ReadBadge(answer)
			switch {
			case err != nil:
				return err
			case revision == x.ID:
			case answer.Status == http.StatusBadRequest && answer.Header.Get("Content-Type") == "" && deniedEscape(path, nil) != "":
				return refusesEscape(v.Name, deniedEscape(path, nil))
			default:
				return traffic.Astray{Answer: answer, Door: v.Door, Target: target, Route: id}
			}
		}
		return nil
	}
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
	return replicas.Blocked(fmt.Errorf("answers 400 to this path on entry point %q; turn on its http.encodedCharacters.%s", entryPoint, settings))
}

// unrivalled asks the rule just below the route's own, which any router that ties with that outranks.
func (x examiner) unrivalled(ctx context.Context, v *traffic.Visit) error {
	err := x.badge(x.tokens.Rank(), x.Route.Page())(ctx, v)
	var astray traffic.Astray
	if !errors.As(err, &astray) {
		return err
	}
	// That rule may tie with the route for the path above, which is no rival of this one.
	id := x.Route.Identity()
	root := route.Identity{Protocol: route.HTTP, Host: id.Host, Path: "/"}
	switch {
	case astray.Route == id.ID():
		return replicas.Blocked(errors.New("has the route, but has it twice, so that either may take its requests; delete the IngressRoute of this name in the other namespace"))
	case astray.Route != "" || (x.want.Priority-1 == traefik.Priority(root) && mayBeCatchAll(ctx, v, astray)):
		return nil
	}
	return replicas.Blocked(fmt.Errorf("has the route, but something else with its priority, or just below, competes for the request on entry point %q", v.Name))
}

// mayBeCatchAll reports whether what gave an answer may be a neighbour that takes the root too.
func mayBeCatchAll(ctx context.Context, v *traffic.Visit, astray traffic.Astray) bool {
	root, err := v.Ask(ctx, "/"+trial.Query(trial.Anyone))
	ours, _ := trial.ReadBadge(root)
	unrouted := isUnrouted(root) && astray.Status != http.StatusNotFound
	return err != nil || (ours == "" && !unrouted)
}

// isUnrouted reports whether an answer is Traefik's own for a request that no router takes.
func isUnrouted(answer ask.Answer) bool {
	return answer.Status == http.StatusNotFound && answer.Header.Get("Content-Length") == strconv.Itoa(len("404 page not found\n"))
}

// probe sends the route's probe to each destination, or through the route itself where that is the same.
func (x examiner) probe(ctx context.Context, v *traffic.Visit) error {
	path := trial.ProbePath(x.Route)
	var targets []string
	if x.Kit.ProbesApart(x.staged, len(x.Backends)) {
		for i := range x.Backends {
			targets = append(targets, path+trial.Query(x.tokens.Probe(i)))
		}
	}
	if len(targets) == 0 {
		targets = []string{path}
	}
	for i, target := range targets {
		answer, err := v.AskWithin(ctx, trial.ProbeTime, target)
		if err != nil {
			return fmt.Errorf("failed the probe: it %w", err)
		}
		if err = trial.JudgeProbe(answer, x.ID); err != nil && len(targets) > 1 {
			err = fmt.Errorf("%w (%s)", err, traffic.Describe(x.Backends[i]))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// admitted asks the backend itself, since Traefik takes a Secret that is missing or wrong without a word.
// No answer is no evidence against it.
func (x examiner) admitted(ctx context.Context, v *traffic.Visit) error {
	answer, _ := v.Ask(ctx, x.Route.Page())
	if answer.Status < http.StatusInternalServerError {
		return nil
	}
	return replicas.Blocked(fmt.Errorf("has the route, but answers %d: the backend is not up, or the Secrets of LIVEROUTE_BACKEND_CLIENT_SECRET "+
		"and LIVEROUTE_BACKEND_CA_SECRET in namespace %s are missing or not those that it needs", answer.Status, x.Route.Namespace))
}

func (x examiner) passthrough() *traffic.Passthrough {
	if x.Route.Protocol != route.Passthrough || !x.Kit.HasBadge() || (x.Kit == trial.Badge && x.staged) {
		return nil
	}
	p := &traffic.Passthrough{}
	if !x.staged {
		p.Name = x.Route.Host
	}
	if x.Kit == trial.Badge {
		p.Aliases = []traffic.Alias{{Name: trial.ServerName(x.tokens.Loaded())}}
		return p
	}
	p.Protocol, p.Past = x.tokens.Rank(), x.tokens.Past()
	for i, b := range x.want.Backends {
		alias := traffic.Alias{Name: trial.ServerName(x.tokens.Servers(i))}
		if !b.External { // which always has its one server
			alias.Servers = x.serversOf(i)
		}
		p.Aliases = append(p.Aliases, alias)
	}
	return p
}
