package probe

import (
	"context"
	"crypto/tls"
	"io"
	"log"
	"net/http/httptest"
	"testing"
	"time"

	"k8s.io/client-go/util/cert"

	"github.com/liveroute/liveroute/kube"
)

// serveTLS returns the address of a server with a certificate of its own.
func serveTLS(t *testing.T) string {
	certificate, key, err := cert.GenerateSelfSignedCertKey("db.example", nil, nil)
	if err != nil {
		t.Fatal(err)
	}
	pair, err := tls.X509KeyPair(certificate, key)
	if err != nil {
		t.Fatal(err)
	}
	server := httptest.NewUnstartedServer(nil)
	server.TLS, server.Config.ErrorLog = &tls.Config{Certificates: []tls.Certificate{pair}}, log.New(io.Discard, "", 0)
	server.StartTLS()
	t.Cleanup(server.Close)
	return server.Listener.Addr().String()
}

func TestOnlyAllServersCanContradictTheProxy(t *testing.T) {
	met, other, closed := serveTLS(t), serveTLS(t), httptest.NewServer(nil)
	closed.Close()
	for name, tc := range map[string]struct {
		servers kube.Servers
		want    bool
	}{
		"its server answers":            {kube.Servers{met: true}, false},
		"one of its servers does":       {kube.Servers{met: true, other: true}, false},
		"something else does":           {kube.Servers{other: true}, true},
		"one server cannot be asked":    {kube.Servers{other: true, closed.Listener.Addr().String(): true}, false},
		"its servers are not yet known": {nil, false},
	} {
		servers := func(context.Context) (kube.Servers, error) { return tc.servers, nil }
		if got := (&Passthrough{Name: "db.example"}).Contradicts(t.Context(), Port{Address: met}, time.Minute, servers); got != tc.want {
			t.Errorf("%s: got %t", name, got)
		}
	}
}
