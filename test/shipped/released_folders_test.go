package shipped

import (
	"flag"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"sigs.k8s.io/yaml"

	"github.com/liveroute/liveroute/test/programs"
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
	exists := func(line string) bool { return strings.Contains("\n"+today, "\n"+line) }
	for line := range strings.Lines(string(released)) {
		if !exists(line) {
			folder, kind, _ := strings.Cut(strings.TrimSpace(line), " ")
			t.Errorf("%s was released as a %s, and is one no longer", folder, kind)
		}
	}
	for _, line := range []string{"config/components/gone Component\n", "config/base Component\n"} {
		if exists(line) {
			t.Errorf("%q passes, so this test would miss a folder that is gone", line)
		}
	}
}

// The manual has operators set the image by its name, and patch variables by their place in the list.
func TestReleasedKustomizePatches(t *testing.T) {
	mine := t.TempDir()
	base, err := filepath.Rel(mine, filepath.Join(stack.Root(), "config/base"))
	if err != nil {
		t.Fatal(err)
	}
	kustomization := strings.Replace(read(t, "test/shipped/testdata/released-patches.yaml"), "$BASE", base, 1)
	if err := os.WriteFile(filepath.Join(mine, "kustomization.yaml"), []byte(kustomization), 0o600); err != nil {
		t.Fatal(err)
	}
	all := parse(run(t, programs.Kubectl, "", "kustomize", mine))(t)
	sweepPod := at(all["CronJob liveroute/liveroute-sweep"], "spec", "jobTemplate", "spec", "template", "spec")
	got := obj{
		"the function's image": all.container()["image"],
		"the sweep's image":    at(sweepPod, "containers", 0, "image"),
		"env/0":                all.env()["LIVEROUTE_TRAEFIK_SERVICE"],
		"env/4":                all.env()["LIVEROUTE_TRAEFIK_METRICS_PORT"],
		"env/-":                all.env()["LIVEROUTE_NAMESPACE"],
		"the binding moved":    all["RoleBinding edge/liveroute-traefik"] != nil,
	}
	want := obj{
		"the function's image": "registry.example/liveroute:1",
		"the sweep's image":    "registry.example/liveroute:1",
		"env/0":                "edge/traefik",
		"env/4":                "9000",
		"env/-":                "shop",
		"the binding moved":    true,
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("- want, + got:\n%s", diff)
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
