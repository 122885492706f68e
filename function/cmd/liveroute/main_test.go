package main

import (
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// run runs a command against a stand-in for the function, and returns the Authorization of each request.
func run(t *testing.T, args ...string) (authorizations []string, err error) {
	function := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		authorizations = append(authorizations, r.Header.Get("Authorization"))
		_, _ = io.WriteString(w, "{}")
	}))
	root := new(cli).root()
	root.SetArgs(append(args, "--url", function.URL))
	err = root.ExecuteContext(t.Context())
	function.Close()
	return authorizations, err
}

func TestTheFirstTokenIsSent(t *testing.T) {
	for text, want := range map[string]string{"": "", "#tok": "Bearer #tok", "# May, ada\r\nnew # now\r\nold": "Bearer new"} {
		t.Setenv("LIVEROUTE_TOKEN", text)
		if got, err := run(t, "list"); err != nil || len(got) != 1 || got[0] != want {
			t.Errorf("%q: sent %q, %v; want %q", text, got, err, want)
		}
	}
}

func TestAnEmptyPathSendsNothing(t *testing.T) {
	commands := [][]string{{"add", "", "hub"}, {"add", " ", "hub"}}
	for _, path := range []string{"", "~", "null", "''", `" "`, "# unset"} {
		file := filepath.Join(t.TempDir(), "routes.yaml")
		if err := os.WriteFile(file, []byte("- {path: /a, target: hub}\n- target: hub\n  path: "+path+"\n"), 0o600); err != nil {
			t.Fatal(err)
		}
		commands = append(commands, []string{"apply", "-f", file})
	}
	for _, args := range commands {
		if sent, err := run(t, args...); len(sent) > 0 || err == nil || !strings.Contains(err.Error(), `write "/"`) {
			t.Errorf("%q: sent %d requests, %v", args, len(sent), err)
		}
	}
}
