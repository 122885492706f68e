package main

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestMistakesInReachingTheFunction(t *testing.T) {
	empty := filepath.Join(t.TempDir(), "empty")
	if err := os.WriteFile(empty, nil, 0o600); err != nil {
		t.Fatal(err)
	}
	t.Setenv("KUBECONFIG", empty)
	t.Setenv("KUBERNETES_SERVICE_HOST", "")
	for _, tc := range []struct{ url, flag, want string }{
		{"", "--retries=0", "there is no kubeconfig"},
		{"", "--kubeconfig=" + empty + "-not", "empty-not"},
		{"http://127.0.0.1:0", "--context=other", `"other" does not exist`},
		{"http://127.0.0.1:0", "--tenant=a", "LIVEROUTE_URL is set"},
		{"http://127.0.0.1:0", "--token-file=" + empty, "holds no token"},
	} {
		t.Setenv("LIVEROUTE_URL", tc.url)
		if err := execute(t.Context(), "list", tc.flag); !errors.As(err, new(usageError)) || !strings.Contains(err.Error(), tc.want) {
			t.Errorf("%s gave %v, want a usage error with %q", tc.flag, err, tc.want)
		}
	}
}
