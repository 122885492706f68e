package main

import (
	"cmp"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/liveroute/liveroute/events/route"
)

// files is what -f and -R name.
type files struct {
	names     []string
	recursive bool
}

func fileFlags(cmd *cobra.Command) *files {
	var f files
	cmd.Flags().StringArrayVarP(&f.names, "filename", "f", nil, "a file, a folder of .yaml, .yml and .json files, or - for standard input")
	cmd.Flags().BoolVarP(&f.recursive, "recursive", "R", false, "read the folders within a folder too")
	return &f
}

func isRoutesFile(path string) bool {
	return slices.Contains([]string{".yaml", ".yml", ".json"}, strings.ToLower(filepath.Ext(path)))
}

// paths returns the files, with those of each folder in its place.
func (f *files) paths() (paths []string, _ error) {
	for _, name := range f.names {
		if info, err := os.Stat(name); name == "-" || err != nil || !info.IsDir() {
			paths = append(paths, name)
			continue
		}
		before := len(paths)
		err := fs.WalkDir(os.DirFS(name), ".", func(path string, entry fs.DirEntry, err error) error {
			switch hidden := strings.HasPrefix(filepath.Base(path), "."); { // as are editors' and macOS's own files
			case err != nil || path == ".":
				return err
			case entry.IsDir() && (hidden || !f.recursive):
				return fs.SkipDir
			case !entry.IsDir() && !hidden && isRoutesFile(path):
				paths = append(paths, filepath.Join(name, path))
			}
			return nil
		})
		if err == nil && len(paths) == before {
			err = errors.New("the folder has no .yaml, .yml or .json file; with -R, the folders within it are read too")
		}
		if err != nil {
			return nil, usagef("%s: %w", name, err)
		}
	}
	return paths, nil
}

// each reads each file.
func (f *files) each(read func(path string, content []byte) error) error {
	paths, err := f.paths()
	for i := 0; i < len(paths) && err == nil; i++ {
		path, content := paths[i], []byte(nil)
		if path == "-" {
			path = "stdin"
			content, err = io.ReadAll(os.Stdin)
		} else {
			content, err = os.ReadFile(path) //nolint:gosec // the user names it
		}
		if err != nil {
			return usageError{err}
		}
		err = read(path, content)
	}
	return err
}

// readFiles returns the routes in the files, or else all their mistakes.
func (c *cli) readFiles(f *files, read itemReader) (items []item, _ error) {
	var mistakes []error
	err := f.each(func(path string, content []byte) error {
		more, wrong := readItems(path, content, read)
		items, mistakes = append(items, more...), append(mistakes, wrong...)
		return nil
	})
	switch {
	case err != nil:
		return nil, err
	case len(mistakes) == 1:
		return nil, route.Invalid.Errorf("%w", mistakes[0])
	case len(mistakes) > 1:
		return nil, route.Invalid.Errorf("there are %d mistakes in the input:\n%w", len(mistakes), errors.Join(mistakes...))
	case len(items) == 0:
		return nil, route.Invalid.Errorf("there are no routes in the input")
	}
	return items, c.place(items)
}

// place puts the items in the namespace and class that the flags name.
func (c *cli) place(items []item) error {
	for i := range items {
		it := &items[i]
		r := &it.route
		r.Namespace, r.Class = cmp.Or(r.Namespace, c.namespace), cmp.Or(r.Class, c.class)
		if it.ref.Namespace, it.ref.Class = r.Namespace, r.Class; it.hub != nil && c.namespace+c.class != "" {
			return usagef("a Hub's routes go in the tenant's default namespace and class; leave out -n and --class")
		}
		if r.Namespace != cmp.Or(c.namespace, r.Namespace) || r.Class != cmp.Or(c.class, r.Class) {
			return usagef("%s is in another namespace or class than the flags name", it.where())
		}
	}
	return nil
}
