// Package images makes the images that the tests' own pods run, each from one program.
package images

import (
	"bytes"
	"context"
	"debug/elf"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/static"
	"github.com/google/go-containerregistry/pkg/v1/types"

	"github.com/liveroute/liveroute/test/release"
	"github.com/liveroute/liveroute/test/stack"
)

// Build compiles packages of the module in dir into static programs for an architecture, as `go build -o out` would.
func Build(ctx context.Context, arch, dir, out string, packages ...string) error {
	cmd := exec.CommandContext(ctx, "go", append([]string{"build", "-trimpath", "-buildvcs=false", "-ldflags=-s -w", "-o", out}, packages...)...)
	cmd.Dir, cmd.Env = dir, append(os.Environ(), "CGO_ENABLED=0", "GOOS=linux", "GOARCH="+arch)
	_, err := stack.Output(cmd)
	return err
}

// BuildPuppet builds the program of the tests' pods to a path.
func BuildPuppet(ctx context.Context, arch, path string) error {
	return Build(ctx, arch, filepath.Join(stack.Root(), "test"), path, "./cmd/puppet")
}

var library = regexp.MustCompile(`=> (/\S+) \(0x`)

// loader returns the path of the dynamic loader that a program names, or nothing.
func loader(program []byte) string {
	file, err := elf.NewFile(bytes.NewReader(program))
	if err != nil || file.Section(".interp") == nil {
		return ""
	}
	path, _ := file.Section(".interp").Data()
	return string(bytes.TrimRight(path, "\x00"))
}

// Push pushes an image that runs a program, with the shared libraries that it loads on this machine.
func Push(ctx context.Context, arch, program, image string) error {
	content, err := os.ReadFile(program)
	if err != nil {
		return err
	}
	files := []release.File{{Name: "program", Mode: 0o755, Content: content}}
	loaded, _ := exec.CommandContext(ctx, "ldd", program).Output() // it fails for a static program
	libraries := []string{loader(content)}
	for _, match := range library.FindAllSubmatch(loaded, -1) {
		libraries = append(libraries, filepath.Clean(string(match[1])))
	}
	for _, path := range libraries {
		if path == "" {
			continue
		}
		if content, err = os.ReadFile(path); err != nil {
			return err
		}
		files = append(files, release.File{Name: path[1:], Mode: 0o755, Content: content})
	}
	archive, err := release.Tar(files...)
	if err != nil {
		return err
	}
	built, err := release.FromScratch(static.NewLayer(archive, types.OCIUncompressedLayer), "linux/"+arch, v1.Config{Entrypoint: []string{"/program"}})
	if err != nil {
		return err
	}
	ref, err := name.ParseReference(image)
	if err == nil {
		err = remote.Write(ref, built, remote.WithContext(ctx), remote.WithAuthFromKeychain(authn.DefaultKeychain))
	}
	if err != nil {
		return fmt.Errorf("pushing %s: %w", image, err)
	}
	return nil
}
