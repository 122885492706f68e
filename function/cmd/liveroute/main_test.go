package main

import (
	"io"
	"net/http"
	"net/http/httptest"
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
