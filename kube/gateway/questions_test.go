package gateway

import (
	"bytes"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http/httptest"
	"net/netip"
	"strings"
	"testing"

	"github.com/liveroute/liveroute/events/route"
	"github.com/liveroute/liveroute/kube/probe"
	"github.com/liveroute/liveroute/kube/record"
)

// The servers here answer as the specification lets a Gateway, and as Traefik does not.

func backendAt(server *httptest.Server) record.Backend {
	at := netip.MustParseAddrPort(server.Listener.Addr().String())
	return record.Backend{IP: at.Addr().String(), Port: int(at.Port()), Scheme: "http", Weight: 1}
}

func wantFault(t *testing.T, got error, want string) {
	t.Helper()
	if (got == nil) != (want == "") || !strings.Contains(fmt.Sprint(got), want) {
		t.Errorf("got %v, want %q", got, want)
	}
}

// readOnly lets a TLS server read a client's hello without answering it.
type readOnly struct {
	net.Conn
	io.Reader
}

func (c readOnly) Read(p []byte) (int, error) { return c.Reader.Read(p) }
func (readOnly) Write([]byte) (int, error)    { return 0, errors.ErrUnsupported }

// passThrough serves a listener that hangs up on every server name but the given ones, and returns its address.
func passThrough(t *testing.T, backends map[string]*httptest.Server) string {
	t.Helper()
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = listener.Close() })
	serve := func(client net.Conn) {
		defer func() { _ = client.Close() }()
		var hello bytes.Buffer
		var backend *httptest.Server
		_ = tls.Server(readOnly{client, io.TeeReader(client, &hello)}, &tls.Config{GetConfigForClient: func(h *tls.ClientHelloInfo) (*tls.Config, error) {
			backend = backends[h.ServerName]
			return nil, errors.ErrUnsupported
		}}).HandshakeContext(t.Context())
		if backend == nil {
			return
		}
		if server, err := new(net.Dialer).DialContext(t.Context(), "tcp", backend.Listener.Addr().String()); err == nil {
			go func() { _, _ = io.Copy(server, io.MultiReader(&hello, client)); _ = server.Close() }()
			_, _ = io.Copy(client, server)
		}
	}
	go func() {
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			go serve(client)
		}
	}()
	return listener.Addr().String()
}

func TestPassthroughOnAGatewayThatHangsUpOnUnknownNames(t *testing.T) {
	ours, theirs := httptest.NewTLSServer(nil), httptest.NewUnstartedServer(nil)
	theirs.EnableHTTP2 = true // which makes its greeting another
	theirs.StartTLS()
	defer ours.Close()
	defer theirs.Close()
	rev := revision(t, route.Route{Host: "db.example", Protocol: route.Passthrough}, backendAt(ours))
	for _, c := range []struct {
		name                        string
		destination, revision, host *httptest.Server
		fault                       string
	}{
		{"served", ours, ours, ours, ""},
		{"nothing loaded", nil, nil, nil, "like an unknown one"},
		{"an earlier revision", ours, nil, ours, "like an unknown one"},
		{"an address that was handed on", theirs, theirs, theirs, "something that is not the backend"},
		{"a neighbour for the host", ours, ours, theirs, "something else than its backend"},
	} {
		t.Run(c.name, func(t *testing.T) {
			door := probe.Port{Address: passThrough(t, map[string]*httptest.Server{
				below("db.example", rev.Backends[0].Suffix): c.destination, below("db.example", rev.Tag()): c.revision, "db.example": c.host,
			})}
			_, err := questions{memory: new(probe.Memory), rec: recordOf(rev, nil), rev: rev, visit: &probe.Visit{Port: door}}.passthrough(t.Context())
			wantFault(t, err, c.fault)
		})
	}
}

func TestPassthroughWhoseRecordHasNoServerYet(t *testing.T) {
	ours, unknown, none := httptest.NewTLSServer(nil), httptest.NewUnstartedServer(nil), httptest.NewTLSServer(nil)
	unknown.EnableHTTP2 = true // which makes its greeting another
	unknown.StartTLS()
	none.Close()
	defer ours.Close()
	defer unknown.Close()
	rev := revision(t, route.Route{Host: "db.example", Protocol: route.Passthrough}, backendAt(ours))
	for fault, revision := range map[string]*httptest.Server{"the backend is not known to refuse": none, "hangs up on the connections for db.example": ours} {
		backends := map[string]*httptest.Server{below("db.example", rev.Backends[0].Suffix): ours, below("db.example", rev.Tag()): revision, "db.example": none}
		for i := range 3 {
			backends[fmt.Sprint("unknown-", i, ".db.example")] = unknown
		}
		door := probe.Port{Address: passThrough(t, backends)}
		_, err := questions{memory: new(probe.Memory), rec: recordOf(rev, nil), rev: rev, visit: &probe.Visit{Port: door}}.passthrough(t.Context())
		wantFault(t, err, fault)
	}
}
