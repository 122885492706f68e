package release

import (
	"bytes"
	"compress/gzip"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/liveroute/liveroute/test/stack"
)

// Archives writes into dir a .tar.gz for each platform, with the program, the
// manual and config/, and a file with their checksums.
func Archives(ctx context.Context, dir, version string, platforms []string) error {
	shared, err := sourceFiles("README.md", "docs", "config", "events/schema.json")
	if err = errors.Join(err, os.MkdirAll(dir, 0o755)); err != nil {
		return err
	}
	var sums []byte
	for _, platform := range platforms {
		program, err := Build(ctx, platform)
		if err != nil {
			return err
		}
		name := "liveroute_" + version + "_" + strings.ReplaceAll(platform, "/", "_")
		files := append([]File{{"liveroute", 0o755, program}}, shared...)
		for i := range files {
			files[i].Name = path.Join(name, files[i].Name)
		}
		archive, err := zipped(files)
		if err = errors.Join(err, os.WriteFile(filepath.Join(dir, name+".tar.gz"), archive, 0o644)); err != nil {
			return err
		}
		sums = fmt.Appendf(sums, "%x  %s.tar.gz\n", sha256.Sum256(archive), name)
	}
	fmt.Print(string(sums))
	return os.WriteFile(filepath.Join(dir, "liveroute_"+version+"_checksums.txt"), sums, 0o644)
}

func sourceFiles(roots ...string) (files []File, err error) {
	source := os.DirFS(stack.Root())
	for _, root := range roots {
		err = errors.Join(err, fs.WalkDir(source, root, func(name string, entry fs.DirEntry, err error) error {
			if err != nil || entry.IsDir() || strings.Contains(name, "__pycache__") {
				return err
			}
			content, err := fs.ReadFile(source, name)
			files = append(files, File{name, 0o644, content})
			return err
		}))
	}
	return files, err
}

func zipped(files []File) ([]byte, error) {
	packed, err := Tar(files...)
	var buf bytes.Buffer
	w := gzip.NewWriter(&buf)
	_, writeErr := w.Write(packed)
	err = errors.Join(err, writeErr, w.Close())
	return buf.Bytes(), err
}
