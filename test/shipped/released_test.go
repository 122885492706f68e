package shipped

import (
	"flag"
	"fmt"
	"io/fs"
	"os"
	"path"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	"github.com/liveroute/liveroute/test/stack"
)

var writeBaseline = flag.Bool("baseline", false, "take today's folders as the released ones")

// Operators name these folders in their own kustomizations, each under the key that its kind calls for.
func TestReleasedKustomizeFolders(t *testing.T) {
	const baseline = "testdata/released-folders.txt"
	today := kustomizeFolders(t)
	if *writeBaseline {
		if err := os.WriteFile(baseline, []byte(today), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	released, err := os.ReadFile(baseline)
	if err != nil || len(released) == 0 {
		t.Fatalf("%s is missing or empty: %v", baseline, err)
	}
	for line := range strings.Lines(string(released)) {
		if !strings.Contains("\n"+today, "\n"+line) {
			folder, kind, _ := strings.Cut(strings.TrimSpace(line), " ")
			t.Errorf("%s was released as a %s, and is one no longer", folder, kind)
		}
	}
}

// kustomizeFolders returns a line with the folder and kind of each kustomization below config.
func kustomizeFolders(t *testing.T) string {
	var lines strings.Builder
	checkout := os.DirFS(stack.Root())
	err := fs.WalkDir(checkout, "config", func(file string, _ fs.DirEntry, err error) error {
		if err != nil || path.Base(file) != "kustomization.yaml" {
			return err
		}
		text, err := fs.ReadFile(checkout, file)
		if err != nil {
			return err
		}
		var kustomization struct{ Kind string }
		err = yaml.Unmarshal(text, &kustomization)
		fmt.Fprintln(&lines, path.Dir(file), kustomization.Kind)
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return lines.String()
}
