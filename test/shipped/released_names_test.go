package shipped

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/liveroute/liveroute/test/stack"
)

func TestReleasedGoNames(t *testing.T) {
	compile := func(source string) error {
		file := filepath.Join(t.TempDir(), "released_names.go")
		if err := os.WriteFile(file, []byte(source), 0o600); err != nil {
			t.Fatal(err)
		}
		_, err := stack.Go(t.Context(), stack.Root(), "build", file)
		return err
	}
	released := read(t, "test/shipped/testdata/released_names.go")
	if err := compile(released); err != nil {
		t.Errorf("a program that follows the release's manual no longer compiles: %v", err)
	}
	for _, name := range []string{"PreviewAdd", "Target", "Alive"} {
		if err := compile(strings.ReplaceAll(released, name, "Gone")); err == nil || !strings.Contains(err.Error(), "Gone") {
			t.Errorf("this test would miss that %s is gone: %v", name, err)
		}
	}
}
