package shipped

import (
	"archive/zip"
	"bytes"
	"errors"
	"flag"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	"github.com/liveroute/liveroute/test/stack"
)

var writeBaseline = flag.Bool("baseline", false, "take today's Go names and folders as the released ones")

func TestReleasedGoNames(t *testing.T) {
	const module, baseline = "github.com/liveroute/liveroute", "test/shipped/testdata/released-api.zip"
	program := filepath.Join(t.TempDir(), "apidiff")
	if _, err := stack.Go(t.Context(), filepath.Join(stack.Root(), "test/apidiff"), "build", "-o", program, "golang.org/x/exp/cmd/apidiff"); err != nil {
		t.Fatal(err)
	}
	apidiff := func(args ...string) string {
		cmd := exec.CommandContext(t.Context(), program, append([]string{"-m"}, args...)...)
		// As the image is built, which shares the cache and keeps this machine's paths out of the baseline.
		cmd.Dir, cmd.Env = stack.Root(), append(os.Environ(), "CGO_ENABLED=0", "GOFLAGS=-trimpath")
		report, err := stack.Output(cmd)
		if err != nil {
			t.Fatal(err)
		}
		return report
	}
	if *writeBaseline {
		whole := filepath.Join(t.TempDir(), "whole.zip")
		apidiff("-w", whole, module)
		if err := copyPublicPackages(whole, filepath.Join(stack.Root(), baseline)); err != nil {
			t.Fatal(err)
		}
	}
	if report := apidiff("-incompatible", baseline, module); report != "" {
		t.Errorf("a program written against the release may no longer compile:\n%s", report)
	}
}

// copyPublicPackages leaves out the internal ones, which are never compared and make up most of the size.
func copyPublicPackages(from, to string) error {
	whole, err := zip.OpenReader(from)
	if err != nil {
		return err
	}
	var public bytes.Buffer
	archive := zip.NewWriter(&public)
	for _, file := range whole.File {
		if !strings.Contains(file.Name, "/internal/") {
			err = errors.Join(err, archive.Copy(file))
		}
	}
	return errors.Join(err, whole.Close(), archive.Close(), os.WriteFile(to, public.Bytes(), 0o600))
}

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
