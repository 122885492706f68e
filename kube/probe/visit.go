package probe

import (
	"cmp"
	"context"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"net/http"
	"strings"
	"time"

	"github.com/liveroute/liveroute/events/route"
)

// AnswerTime tells a frozen replica from a busy one.
const AnswerTime = 2 * time.Second

// Visit is a client at one port of one replica.
type Visit struct {
	Port
	Host string
	// ServerName, if set, is asked for in the TLS handshake in place of Host.
	ServerName string
	// Offloaded is set if something in front of the port ends the client's TLS.
	Offloaded bool
	// Cookie, if set, is sent with each request.
	Cookie string
	// shared, if set, spares it new connections.
	shared *connections
	// shown is the certificate of the last answer.
	shown *x509.Certificate
}

// Ask sends a GET that the proxy itself should answer.
func (v *Visit) Ask(ctx context.Context, target string) (Answer, error) {
	return v.AskWithin(ctx, AnswerTime, target)
}

// AskWithin sends a GET, and waits for its answer no longer than it is told.
func (v *Visit) AskWithin(ctx context.Context, limit time.Duration, target string) (Answer, error) {
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	answer, err := v.get(ctx, target)
	if err != nil {
		return answer, fmt.Errorf("has the %s, which %w", v.Port, err)
	}
	if answer.TLS != nil {
		v.shown = answer.TLS.PeerCertificates[0]
	}
	return answer, nil
}

// PortAnswers reports whether the port answers for a host that no route has, so that a silence is not the proxy's.
func (v *Visit) PortAnswers(ctx context.Context) bool {
	_, err := (&Visit{Port: v.Port, Host: ServerName("unknown"), ServerName: cmp.Or(v.ServerName, v.Host)}).Ask(ctx, Prefix)
	return err == nil
}

// Astray is the fault of a question that something else than the revision answered.
type Astray struct {
	Answer
	Port   Port
	Target string
	// Route is the id of the route of ours that answered, if one did.
	Route string
}

// Explained returns a fault that says more of this one. It is undecided where the answer may be a rate limit's, which counts each sender apart.
func (a Astray) Explained(fault error) error {
	if a.Status == http.StatusTooManyRequests {
		return Undecided(errors.New(fault.Error()))
	}
	return fault
}

func (a Astray) Error() string {
	who := fmt.Sprint("something else, which answers ", a.Status)
	if a.Route != "" {
		who = "another revision or route of liveroute's, " + a.Route
	}
	if to := a.Header.Get("Location"); to != "" && a.Route == "" {
		to, _, _ = strings.Cut(to, "?")
		who += " and leads to " + route.Quote(to)
	}
	return fmt.Sprintf("gives the request on %s to %s", a.Port, who)
}

// Warnings returns what the visit showed that is probably not meant. certificate says where the
// host's certificate should come from, if not from the proxy's default.
func (v *Visit) Warnings(certificate string) route.Warnings {
	if certificate == "" || v.shown == nil || v.Host == "" || net.ParseIP(v.Host) != nil || v.shown.VerifyHostname(v.Host) == nil {
		return nil
	}
	return route.Warnings{fmt.Sprintf("%s is served with the certificate %q, which is not for that host; check %s", v.Host, v.shown.Subject.CommonName, certificate)}
}

// Pages returns the paths that must reach a route: that of its URL, and its index or its form with a
// final slash. A neighbour that takes the second leaves the route nothing.
func Pages(r route.Route) []string {
	switch {
	case r.RedirectsToPage():
		return []string{r.Path, r.Page()}
	case r.Page() == r.Path && r.Path != "/":
		return []string{r.Path, r.Path + "/"}
	}
	return []string{r.Page()}
}
