package traefik

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/liveroute/liveroute/events/route"
	"github.com/liveroute/liveroute/kube/probe"
	"github.com/liveroute/liveroute/kube/record"
)

// questions sends the requests that one revision's trial rules answer. Each error is words to follow the replica's name.
type questions struct {
	*record.Revision
	*probe.Confirmation
	memory *probe.Memory
	config *Config
	rec    *record.Record
	staged bool
	keys   trialKeys
	// knownHost, if set, is one that a sentinel's entry points may have a certificate for.
	knownHost string
	// gate, if set, names a middleware of the entry points that may turn a probe away.
	gate string
}

func newQuestions(c *probe.Confirmation, m *probe.Memory, config *Config, rec *record.Record, rev *record.Revision) questions {
	staged := rec.Staged.Is(rev)
	return questions{Revision: rev, Confirmation: c, memory: m, config: config, rec: rec, staged: staged, keys: trialKeysOf(rev, staged)}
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

func (q questions) checkEndpoints(ctx context.Context) error {
	return q.memory.CheckEndpoints(ctx, q.Store, q.rec, q.Revision)
}

// loaded passes once the replica has the revision, whatever other routes it has.
func (q questions) loaded(ctx context.Context, v *probe.Visit) error {
	key := anyone // as for a sentinel, which nothing outranks
	if q.TrialRules == record.AllTrials {
		key = q.keys.loaded()
	}
	err := q.badge(ctx, v, key, q.Route.Page())
	if !errors.Is(err, probe.ErrHandshake) || !record.IsSentinel(q.rec.ID) {
		return err
	}
	// With sniStrict, an entry point refuses every name that it has no certificate for, and so a sentinel's.
	_, unknown := (&probe.Visit{Port: v.Port, Host: unknownHost}).Ask(ctx, "/"+query(anyone))
	switch {
	case unknown == nil && q.Route.Host != "":
		return nil // only the sentinel's router can have brought those options to its name
	case q.knownHost == "":
		return err
	}
	v.ServerName = q.knownHost
	return q.badge(ctx, v, key, q.Route.Page())
}

// reached passes if the request for the route's URL meets the revision, also with a session.
func (q questions) reached(ctx context.Context, v *probe.Visit) error {
	if err := q.badge(ctx, v, anyone, probe.Pages(q.Route)...); err != nil || !shunsSessions(q.Revision) {
		return err
	}
	signedIn := *v
	signedIn.Cookie = "_oauth2_proxy=" + parameter
	return q.badge(ctx, &signedIn, anyone, q.Route.Page())
}

// warnings tells of a certificate that a visit met, and that is not the one which the class names.
func (q questions) warnings(v *probe.Visit) route.Warnings {
	switch tls := cmp.Or(q.config.TLS, &TLS{}); {
	case tls.SecretName != "":
		return v.Warnings(fmt.Sprintf("that the Secret %s/%s of LIVEROUTE_TLS exists and covers it", q.Route.Namespace, tls.SecretName))
	case tls.CertResolver != "":
		return v.Warnings(fmt.Sprintf("that the resolver %s of LIVEROUTE_TLS gets one", tls.CertResolver))
	}
	return nil
}

// askBackends adds to what was seen the word of the backends themselves, or of the login before them, where the route needs that.
func (q questions) askBackends(ctx context.Context, visits []*probe.Visit, seen probe.Seen) (probe.Seen, error) {
	switch {
	case q.staged && cmp.Or(q.Route.Allow, q.rec.Active.Route.Allow) != nil: // no question gets past a login
	case q.Route.Allow != nil:
		err := onEach(ctx, visits, func(ctx context.Context, v *probe.Visit) error {
			warning, err := q.closed(ctx, v)
			seen.Warnings = seen.Warnings.With(warning)
			return err
		})
		return seen, err
	case q.Route.Probe != nil && (q.TrialRules != record.NoTrials || !q.staged):
		seen.By |= route.ByProbe
		return seen, onEach(ctx, visits, q.probe)
	case q.Route.Probe == nil && q.Route.Protocol == route.HTTP && !q.staged && q.ShowsCertificate():
		return seen, onEach(ctx, visits, q.admitted)
	}
	return seen, nil
}

// probe sends the route's probe to each destination, or through the route itself where that is the same.
func (q questions) probe(ctx context.Context, v *probe.Visit) error {
	send := func(target string, to []record.Backend) error {
		return probe.AskEachServer(ctx, q.Store, q.memory, q.rec, to, func(ctx context.Context) error {
			own := *v
			answer, err := own.AskWithin(ctx, probe.BackendTime, target)
			if errors.Is(err, probe.ErrSilent) && own.PortAnswers(ctx) {
				err = probe.Refuted(err)
			}
			if err != nil {
				return fmt.Errorf("failed the probe: it %w", err)
			}
			return q.judgeProbe(answer)
		})
	}
	path := probe.PathOf(q.Route)
	if !probesApart(q.Revision, q.staged) {
		return send(path, q.Backends)
	}
	for i, b := range q.Backends {
		if err := send(path+query(q.keys.probe(i)), q.Backends[i:i+1]); err != nil && len(q.Backends) > 1 {
			return fmt.Errorf("%w (%s)", err, probe.Describe(b))
		} else if err != nil {
			return err
		}
	}
	return nil
}

// judgeProbe gives up on a probe that a login has turned away.
func (q questions) judgeProbe(answer probe.Answer) error {
	err, gate := probe.Judge(answer, q.Tag()), q.gate
	if gate == "" && q.config.Middlewares != nil {
		gate = "of the class"
	}
	id, _ := readBadge(answer)
	turnedAway := answer.Status == http.StatusUnauthorized || answer.Status == http.StatusForbidden || (answer.Status/100 == 3 && id == "")
	switch {
	case err == nil || answer.Header.Get(probe.RevisionHeader) != "":
		return err
	case gate != "" && turnedAway:
		return probe.Hopeless(probe.Refuted(fmt.Errorf("answers the probe with %d before it reaches the backend, as the middleware %s does to anyone without a login; %s",
			answer.Status, gate, dropTheProbe)))
	case answer.Status >= http.StatusBadRequest:
		return fmt.Errorf("%w, such as an entry point's error pages; probe a path that answers 200", err)
	}
	return err
}

const dropTheProbe = "leave the route's probe out, and give its pod a readiness probe"

// badge asks what this revision's badge must answer, on each of some paths.
func (q questions) badge(ctx context.Context, v *probe.Visit, key string, paths ...string) error {
	for _, path := range paths {
		target := path + query(key)
		answer, err := v.Ask(ctx, target)
		id, revision := readBadge(answer)
		switch {
		case err != nil:
			return err
		case badgeLocation(id, revision) == badgeLocation(badgeOf(q.Revision)):
		case answer.Status == http.StatusBadRequest && answer.Header.Get("Content-Type") == "" && deniedEscape(path, nil) != "":
			return refusesEscape(v.Name, deniedEscape(path, nil))
		default:
			return probe.Astray{Answer: answer, Port: v.Port, Target: target, Route: routeOfShape(q.Route.Class, id, v.Host, path)}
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
func (q questions) unrivalled(ctx context.Context, v *probe.Visit) error {
	err := q.badge(ctx, v, q.keys.rank(), q.Route.Page())
	var astray probe.Astray
	if !errors.As(err, &astray) {
		return err
	}
	// That rule may tie with the route for the path above, which is no rival of this one.
	id := q.Route.Identity()
	root := route.Identity{Protocol: route.HTTP, Host: id.Host, Path: "/"}
	switch {
	case astray.Route == id.ID():
		return probe.Blocked(errors.New("has the route, but has it twice, so that either may take its requests; delete the IngressRoute of this name in the other namespace"))
	case astray.Route != "" || (rulesOf(q.rec, q.Revision).own().priority-1 == usualPriority(root) && mayBeCatchAll(ctx, v, astray)):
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

// admitted asks the backend itself, since Traefik takes a Secret that is missing or wrong without a word.
// No answer is no evidence against it.
func (q questions) admitted(ctx context.Context, v *probe.Visit) error {
	answer, _ := v.Ask(ctx, q.Route.Page())
	if answer.Status < http.StatusInternalServerError {
		return nil
	}
	return probe.Blocked(fmt.Errorf("has the route, but answers %d: the backend is not up, or the Secrets of LIVEROUTE_BACKEND_CLIENT_SECRET "+
		"and LIVEROUTE_BACKEND_CA_SECRET in namespace %s are missing or not those that it needs", answer.Status, q.Route.Namespace))
}

func (q questions) passthrough() *probe.Passthrough {
	if q.Route.Protocol != route.Passthrough || !hasBadge(q.Revision) || (q.TrialRules == record.Badge && q.staged) {
		return nil
	}
	p := &probe.Passthrough{Memory: q.memory}
	if !q.staged {
		p.Name = q.Route.Host
	}
	if q.TrialRules == record.Badge {
		p.Aliases = []probe.Alias{{Name: probe.ServerName(q.keys.loaded())}}
		return p
	}
	p.Protocol, p.Past = q.keys.rank(), q.keys.past()
	for i, b := range q.Backends {
		alias := probe.Alias{Name: probe.ServerName(q.keys.servers(i))}
		if b.External == "" { // which always has its one server
			alias.Servers = probe.ServersOf(q.Store, q.rec, b)
		}
		p.Aliases = append(p.Aliases, alias)
	}
	return p
}
