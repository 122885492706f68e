package traefik

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"hash"
	"hash/fnv"
	"net/http"
	"slices"
	"strconv"

	"github.com/liveroute/liveroute/kube/probe"
	"github.com/liveroute/liveroute/kube/record"
)

// errUnnamed is the fault of a replica that has servers, but whose cookies an entry point's error pages drop.
var errUnnamed = errors.New("does not name its servers")

// servers asks each destination's dead-end rule until Traefik has picked all its servers in turn.
func (q questions) servers(ctx context.Context, v *probe.Visit) (unnamed error) {
	const mostServers = 100
	for i, b := range q.Backends {
		var picked []string
		for len(picked) < mostServers {
			answer, err := v.Ask(ctx, q.Route.Page()+query(q.keys.servers(i)))
			if err != nil {
				return err
			}
			server := stickyValue(answer, q.keys.servers(i))
			if server == "" && answer.Status == http.StatusGatewayTimeout {
				unnamed = errUnnamed
				break
			}
			if server == "" && answer.Status != http.StatusServiceUnavailable {
				return fmt.Errorf("answers %d in place of a 504 that names its server, as a middleware of %s would", answer.Status, v.Port)
			}
			if server == "" {
				return probe.Refuted(fmt.Errorf("has no ready server for Service %s", q.rec.ServiceName(b)))
			}
			// A Service of ours for one address never has another.
			if b.IP+b.External != "" || slices.Contains(picked, server) {
				break
			}
			picked = append(picked, server)
		}
		if err := q.checkPicked(ctx, b, picked); err != nil {
			return err
		}
	}
	return unnamed
}

// checkPicked compares the servers that Traefik picked, as its cookies name them, with a backend's.
func (q questions) checkPicked(ctx context.Context, b record.Backend, picked []string) error {
	if picked == nil {
		return nil
	}
	service := q.rec.ServiceName(b)
	return q.memory.Recall(fmt.Sprint(service, slices.Sorted(slices.Values(picked))), func() error {
		addresses, err := q.Store.Servers(ctx, q.rec, b)
		for address := range addresses {
			values := stickyValues(address)
			picked = slices.DeleteFunc(picked, func(server string) bool { return slices.Contains(values, server) })
		}
		if err == nil && len(picked) > 0 {
			err = fmt.Errorf("sends traffic to a server that is not behind Service %s; if that lasts, set LIVEROUTE_CONFIRM=auto", service)
		}
		return err
	})
}

func stickyValue(answer probe.Answer, name string) string {
	for _, line := range answer.Header.Values("Set-Cookie") {
		if cookie, err := http.ParseSetCookie(line); err == nil && cookie.Name == name {
			return cookie.Value
		}
	}
	return ""
}

// stickyValues returns what the versions of Traefik put in a sticky cookie for a server.
func stickyValues(address string) []string {
	sum := func(h hash.Hash64, text string) uint64 {
		_, _ = h.Write([]byte(text))
		return h.Sum64()
	}
	url := "http://" + address
	sha, fnv1a := sha256.Sum256([]byte(url)), sum(fnv.New64a(), url)
	return []string{
		strconv.FormatUint(fnv1a, 16),                                         // 2.11
		strconv.FormatUint(sum(fnv.New64(), fmt.Sprintf("%016x", fnv1a)), 16), // 3.0 to 3.3
		strconv.FormatUint(sum(fnv.New64(), url), 16),                         // some of 3.3
		hex.EncodeToString(sha[:8]),                                           // since
	}
}
