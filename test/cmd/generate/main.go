// Command generate writes the objects of the kustomize folders from the chart, for `make generate`.
package main

import (
	"context"
	"os"
	"path/filepath"

	"github.com/liveroute/liveroute/test/manifests"
	"github.com/liveroute/liveroute/test/stack"
)

func main() { os.Exit(stack.Report(run(context.Background()))) }

func run(ctx context.Context) error {
	files, err := manifests.Generate(ctx)
	if err != nil {
		return err
	}
	for file, text := range files {
		if err := os.WriteFile(filepath.Join(stack.Root(), file), []byte(text), 0o644); err != nil {
			return err
		}
	}
	return nil
}
