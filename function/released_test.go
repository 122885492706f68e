package function

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestReleasedHTTPRoutes(t *testing.T) {
	released, err := os.ReadFile("testdata/released-routes.txt")
	if err != nil || len(released) == 0 {
		t.Fatalf("the baseline is missing or empty: %v", err)
	}
	f := startDuringOutage(t)
	samples := strings.NewReplacer("{id}", "h"+strings.Repeat("0", 23), "{host}", "app.example", "{key}", "user/ada")
	known := func(line string) bool {
		method, path, _ := strings.Cut(samples.Replace(line), " ")
		request, answer := httptest.NewRequestWithContext(t.Context(), method, path, nil), httptest.NewRecorder()
		request.Header.Set("Authorization", "Bearer secret")
		f.Handle(answer, request)
		// A redirect is the mux's guess at another route.
		return answer.Code != http.StatusNotFound && answer.Code != http.StatusMethodNotAllowed && answer.Code/100 != 3
	}
	for line := range strings.Lines(string(released)) {
		if line = strings.TrimSpace(line); !known(line) {
			t.Errorf("the released route %s is gone", line)
		}
	}
	for _, line := range []string{"GET /v1/nothing", "PATCH /v1/sweep", "PATCH /api/routes/{key}"} {
		if known(line) {
			t.Errorf("%s passes for a route, so this test would miss one that is gone", line)
		}
	}
}

// startDuringOutage starts a function whose API server fails every call, so
// that a 404 can only mean an unknown path, and never an absent route or claim.
func startDuringOutage(t *testing.T) *Function {
	apiServer := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(http.StatusInternalServerError)
	}))
	t.Cleanup(apiServer.Close)
	file := func(text string) string {
		name := filepath.Join(t.TempDir(), "file")
		if err := os.WriteFile(name, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		return name
	}
	const kubeconfig = `{current-context: c, contexts: [{name: c, context: {cluster: c}}], clusters: [{name: c, cluster: {server: %q}}]}`
	f := New()
	err := f.Start(t.Context(), map[string]string{
		"KUBECONFIG":        file(fmt.Sprintf(kubeconfig, apiServer.URL)),
		"LIVEROUTE_CONFIG":  file("classes: {default: {traefikService: traefik/traefik}}"), // claims need a file
		"LIVEROUTE_TOKEN":   "secret",
		"LIVEROUTE_TIMEOUT": "50ms",
	})
	if err != nil {
		t.Fatal(err)
	}
	return f
}
