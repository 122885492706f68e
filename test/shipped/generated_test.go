package shipped

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/liveroute/liveroute/test/manifests"
)

// A token that the chart drew would differ from run to run, and so fail this too.
func TestGeneratedManifestsAreCurrent(t *testing.T) {
	generated, err := manifests.Generate(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	for file, want := range generated {
		if diff := cmp.Diff(read(t, file), want); diff != "" {
			t.Errorf("%s is stale; run make generate. - the file, + the chart:\n%s", file, diff)
		}
	}
	for _, file := range git(t, "ls-files", "config") {
		if generated[file] == "" && strings.HasPrefix(read(t, file), manifests.Header) {
			t.Errorf("%s is no longer generated; delete it", file)
		}
	}
}
