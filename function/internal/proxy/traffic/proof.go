// Package traffic confirms routes by sending requests to each replica, as a client
// would. It knows no proxy: a Proof says what to ask, and how to read the answers.
package traffic

import (
	"context"
	"crypto/x509"
	"fmt"
	"net"
	"slices"
	"strings"
	"time"

	"github.com/liveroute/liveroute/events/route"
	"github.com/liveroute/liveroute/function/internal/proxy"
	"github.com/liveroute/liveroute/internal/ask"
	"github.com/liveroute/liveroute/kube"
)

// AnswerTime tells a frozen replica from a busy one.
const AnswerTime = 2 * time.Second

// Proof is the questions that show that a replica serves one revision. Those that do not apply are nil.
type Proof struct {
	// Doors names the ports on which the revision is served.
	Doors []string
	// OnlyTLS is set if that is over TLS. Otherwise each door has a scheme of its own.
	OnlyTLS bool
	// Certificate says where the host's certificate should come from, if not from the proxy's default.
	Certificate string

	// Loaded passes once the replica has the revision, whatever other routes it has.
	Loaded Question
	// Servers passes once each destination has its servers and no others.
	Servers Question
	// Reached passes if the request for the route's URL meets the revision.
	Reached Question
	// Unrivalled passes if that does not hang on how the proxy broke a tie.
	Unrivalled Question
	// Admitted passes unless a backend that demands a client certificate fails the request.
	Admitted Question
	// Probe passes if each destination's backend answers.
	Probe Question

	// Passthrough takes the place of the questions for a route by server name.
	Passthrough *Passthrough
}

// Question asks one door. Its error is words to follow the replica's name.
type Question func(context.Context, *Visit) error

// Visit is a client at one door of one replica.
type Visit struct {
	ask.Door
	Host string
	// shown is the certificate of the last answer.
	shown *x509.Certificate
}

// Ask sends a GET that the proxy itself should answer.
func (v *Visit) Ask(ctx context.Context, target string) (ask.Answer, error) {
	return v.AskWithin(ctx, AnswerTime, target)
}

// AskWithin sends a GET, and waits for its answer no longer than it is told.
func (v *Visit) AskWithin(ctx context.Context, limit time.Duration, target string) (ask.Answer, error) {
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	answer, err := v.Get(ctx, v.Host, target)
	if err != nil {
		return answer, fmt.Errorf("has the %s, which %w", v.Door, err)
	}
	if answer.TLS != nil {
		v.shown = answer.TLS.PeerCertificates[0]
	}
	return answer, nil
}

// Astray is the fault of a question that something else than the revision answered.
type Astray struct {
	ask.Answer
	Door   ask.Door
	Target string
	// Route is the id of the route of ours that answered, if one did.
	Route string
}

func (a Astray) Error() string {
	who := fmt.Sprint("something else, which answers ", a.Status)
	if a.Route != "" {
		who = "another revision or route of liveroute's, " + a.Route
	}
	return fmt.Sprintf("gives the request on %s to %s", a.Door, who)
}

// Warnings returns what the visit showed that is probably not meant. certificate is as in a Proof.
func (v *Visit) Warnings(certificate string) route.Warnings {
	if certificate == "" || v.shown == nil || v.Host == "" || net.ParseIP(v.Host) != nil || v.shown.VerifyHostname(v.Host) == nil {
		return ""
	}
	return route.Warnings(fmt.Sprintf("%s is served with the certificate %q, which is not for that host; check %s", v.Host, v.shown.Subject.CommonName, certificate))
}

// Pages returns the path of a route's URL and, since a neighbour for all below it leaves the route nothing, that too.
func Pages(r route.Route) []string {
	switch {
	case r.RedirectsToPage():
		return []string{r.Path, r.Page()}
	case r.Page() == r.Path && r.Path != "/":
		return []string{r.Path, r.Path + "/"}
	}
	return []string{r.Page()}
}

// Describe names some destinations, of which one is at fault.
func Describe(backends ...kube.Backend) string {
	names := make([]string, len(backends))
	for i, b := range backends {
		if names[i] = fmt.Sprintf("%s, port %d", b.Service+b.Address()+b.External, b.Port); len(b.Selector) > 0 {
			names[i] = fmt.Sprintf("the pods with the labels %v", b.Selector)
		}
	}
	return strings.Join(names, " or ")
}

// Visits returns a client's visits to those of the doors that have the scheme of its URL.
// If none has, something in front of the proxy changes the scheme, and any door may be the one.
func Visits(doors []ask.Door, client proxy.Client) (visits []*Visit) {
	anyFits := slices.ContainsFunc(doors, func(d ask.Door) bool { return d.TLS == client.HTTPS })
	for _, door := range doors {
		if door.TLS == client.HTTPS || !anyFits {
			visits = append(visits, &Visit{Door: door, Host: client.Host})
		}
	}
	return visits
}

// Put asks the question on each visit, until one fails. A nil question passes.
func (q Question) Put(ctx context.Context, visits []*Visit) error {
	for _, v := range visits {
		if q == nil {
			break
		}
		if err := q(ctx, v); err != nil {
			return err
		}
	}
	return nil
}
