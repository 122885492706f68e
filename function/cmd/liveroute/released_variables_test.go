package main

import (
	"context"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
)

// These are the released variables that the settings package does not read.

func execute(ctx context.Context, args ...string) error {
	root := new(cli).root()
	root.SetArgs(args)
	return root.ExecuteContext(ctx)
}

func TestReleasedClientVariables(t *testing.T) {
	var authorization atomic.Value
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		authorization.Store(r.Header.Get("Authorization"))
		w.WriteHeader(http.StatusForbidden)
	}))
	defer server.Close()
	t.Setenv("LIVEROUTE_URL", server.URL)
	t.Setenv("LIVEROUTE_TOKEN", "secret")
	err := execute(t.Context(), "list", "--retries=0")
	if got := authorization.Load(); got != "Bearer secret" {
		t.Errorf("LIVEROUTE_URL or LIVEROUTE_TOKEN has no effect: the server got %v, and list gave %v", got, err)
	}
}

// A value that cannot work shows that it was used, and opens no port.
func TestReleasedServerVariables(t *testing.T) {
	kubeconfig, broken := filepath.Join(t.TempDir(), "kubeconfig"), filepath.Join(t.TempDir(), "broken")
	for file, text := range map[string]string{
		kubeconfig: `{current-context: c, contexts: [{name: c, context: {cluster: c}}], clusters: [{name: c, cluster: {server: "http://127.0.0.1:0"}}]}`,
		broken:     "[",
	} {
		if err := os.WriteFile(file, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	for name, value := range map[string]string{
		"KUBECONFIG": kubeconfig, "LISTEN_ADDRESS": "", "PORT": "77777", "LIVEROUTE_TOKEN": "secret", "LIVEROUTE_TRAEFIK_SERVICE": "traefik/traefik",
	} {
		t.Setenv(name, value)
	}
	for _, variable := range []struct{ name, value, complaint string }{
		{"PORT", "88888", "88888"},
		{"LISTEN_ADDRESS", "127.0.0.1:99999", "99999"},
		{"KUBECONFIG", broken, broken},
	} {
		t.Run(variable.name, func(t *testing.T) {
			t.Setenv(variable.name, variable.value)
			ended, cancel := context.WithCancel(t.Context())
			cancel()
			if err := execute(ended, "serve"); err == nil || !strings.Contains(err.Error(), variable.complaint) {
				t.Errorf("the released variable has no effect: with %s, serve gave %v", variable.value, err)
			}
		})
	}
}
