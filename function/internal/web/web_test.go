package web

import (
	"bufio"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/liveroute/liveroute/function/internal/settings"
)

func TestNoTenantHoldsEverySlot(t *testing.T) {
	a, b, limited := &settings.Tenant{}, &settings.Tenant{}, &settings.Tenant{MaxRequests: 3}
	all := newSlots(&settings.Settings{MaxRequests: 256, Tenants: map[string]*settings.Tenant{"a": a, "b": b, "limited": limited}})
	for _, tc := range []struct {
		name   string
		tenant *settings.Tenant
		want   int
	}{{"the first", a, 256}, {"the next", b, 32}, {"one with maxRequests", limited, 3}, {"the sweep", nil, 32}} {
		got := 0
		for got < 1000 && all.take(all.callers[tc.tenant]) == nil {
			got++
		}
		if got != tc.want {
			t.Errorf("%s got %d slots, want %d", tc.name, got, tc.want)
		}
	}
	if all.give(all.callers[b]); all.take(all.callers[a]) == nil || all.take(all.callers[b]) != nil {
		t.Error("a slot of the reserve went to another tenant")
	}
}

func TestUnfinishedHeadersMakeRoomForARequest(t *testing.T) {
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	server := &http.Server{Handler: http.NotFoundHandler()}
	go func() { _ = Serve(server, listener) }()
	defer func() { _ = server.Close() }()
	send := func(text string) net.Conn {
		conn, err := new(net.Dialer).DialContext(t.Context(), "tcp", listener.Addr().String())
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { _ = conn.Close() })
		_ = conn.SetDeadline(time.Now().Add(time.Minute))
		_, _ = fmt.Fprint(conn, text)
		return conn
	}
	honest := send("GET / HTTP/1.1\r\nHost: a\r\n")
	const size, excess = maxHeader - 1000, 20
	closed := make(chan error, 1000)
	for range mostPending/size + excess {
		conn := send("GET / HTTP/1.1\r\nX: " + strings.Repeat("x", size))
		go func() {
			_, err := bufio.NewReader(conn).ReadString(0)
			closed <- err
		}()
	}
	for range excess {
		if err := <-closed; strings.Contains(err.Error(), "timeout") {
			t.Fatal("the lobby holds more than its size")
		}
	}
	_, _ = fmt.Fprint(honest, "\r\n")
	if line, err := bufio.NewReader(honest).ReadString('\n'); !strings.Contains(line, "404") {
		t.Errorf("the request that came first got %q, %v", line, err)
	}
}

func TestTokenOfAnAlgorithmThatIsNotKnownHere(t *testing.T) {
	encode := base64.RawURLEncoding.EncodeToString
	keys := &keySet{[]json.RawMessage{[]byte(`{"kty":"AKP","alg":"ML-DSA-87","kid":"new","pub":"AAAA"}`)}}
	for keyID, want := range map[string]bool{"new": true, "other": false} {
		text := encode([]byte(`{"alg":"ML-DSA-87","kid":"`+keyID+`"}`)) + "." + encode([]byte(`{"sub":"system:serviceaccount:a:b"}`)) + "." + encode(make([]byte, 4627))
		if token, ok := parseAccountToken(text); !ok || token.claimed != "a/b" || keys.mayHaveSigned(token) != want {
			t.Errorf("with the key %s, a token claims %q, and is worth a review past the ration: %t", keyID, token.claimed, !want)
		}
	}
}

func FuzzAccountToken(f *testing.F) {
	encode := base64.RawURLEncoding.EncodeToString
	f.Add(encode([]byte(`{"alg":"RS256"}`)) + "." + encode([]byte(`{"sub":"system:serviceaccount:a:b"}`)) + ".AAAA")
	f.Add("a.b.c")
	f.Fuzz(func(t *testing.T, text string) {
		if _, ok := parseAccountToken(text); ok && (len(text) > maxToken || strings.Count(text, ".") != 2) {
			t.Fatalf("%q would be worth a review", text)
		}
	})
}
