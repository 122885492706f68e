// Package programs installs the pinned programs that the local stack and the
// tests run, into a cache outside the source tree.
package programs

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
)

// Installer finds programs, and installs those it does not find.
type Installer struct {
	// Folder holds the user's own copies, each as NAME-VERSION or NAME. It may be empty.
	Folder string
	Cache  string
	// Conda is the path of micromamba, mamba or conda. It may be empty.
	Conda string
	Log   io.Writer
}

// FromEnvironment returns the installer that LIVEROUTE_PROGRAMS, LIVEROUTE_CACHE and PATH describe.
func FromEnvironment() Installer {
	home, err := os.UserCacheDir()
	if err != nil {
		home = os.TempDir()
	}
	in := Installer{Folder: os.Getenv("LIVEROUTE_PROGRAMS"), Cache: cmp.Or(os.Getenv("LIVEROUTE_CACHE"), filepath.Join(home, "liveroute")), Log: os.Stderr}
	for _, name := range []string{"micromamba", "mamba", "conda"} {
		if path, err := exec.LookPath(name); err == nil {
			in.Conda = path
			break
		}
	}
	return in
}

// Path returns the path of a program, installing it first if need be.
func (in Installer) Path(ctx context.Context, p Program) (string, error) {
	if path := in.find(p); path != "" {
		return path, nil
	}
	if p.Debian != "" {
		if path, err := exec.LookPath(p.Name); err == nil { // and then there would be nothing to unpack
			return path, nil
		}
		root, err := in.Unpack(ctx, p.Debian)
		return filepath.Join(root, "usr", "bin", p.Name), err
	}
	unlock, err := in.lock()
	if err != nil {
		return "", err
	}
	defer unlock()
	if path := in.find(p); path != "" {
		return path, nil
	}
	if err := in.install(ctx, p); err != nil {
		return "", fmt.Errorf("cannot install %s; put a copy in a folder and name that in LIVEROUTE_PROGRAMS: %w", p, err)
	}
	return in.find(p), nil
}

// Ensure installs whichever of the programs are missing.
func (in Installer) Ensure(ctx context.Context, all ...Program) error {
	for _, p := range all {
		if _, err := in.Path(ctx, p); err != nil {
			return err
		}
	}
	return nil
}

func (in Installer) find(p Program) string {
	if in.Folder != "" {
		for _, name := range []string{p.String(), p.Name} {
			// Two Traefiks are pinned, so a bare name would not say which it is.
			if path, _ := filepath.Abs(filepath.Join(in.Folder, name)); exists(path) && name != Traefik3.Name {
				return path
			}
		}
	}
	if path := filepath.Join(in.prefix(p), "bin", p.Name); exists(filepath.Join(in.prefix(p), doneFile)) && exists(path) {
		return path
	}
	if exists(in.released(p)) {
		return in.released(p)
	}
	return ""
}

func exists(path string) bool {
	info, err := os.Stat(path)
	return err == nil && !info.IsDir()
}

// doneFile marks a whole conda prefix. One cannot be built aside and then moved.
const doneFile = ".installed"

func (in Installer) prefix(p Program) string {
	sum := sha256.Sum256([]byte(strings.Join(p.Conda, " ")))
	return filepath.Join(in.Cache, "conda", fmt.Sprintf("%x", sum[:6]))
}

func (in Installer) released(p Program) string {
	return filepath.Join(in.Cache, "releases", p.String(), p.Name)
}

// lock keeps two runs from installing at once.
func (in Installer) lock() (unlock func(), err error) {
	if err := os.MkdirAll(in.Cache, 0o750); err != nil {
		return nil, err
	}
	file, err := os.Create(filepath.Join(in.Cache, "lock"))
	if err != nil {
		return nil, err
	}
	return func() { _ = file.Close() }, syscall.Flock(int(file.Fd()), syscall.LOCK_EX)
}

func (in Installer) install(ctx context.Context, p Program) error {
	if in.Conda == "" && p.Release == "" {
		if in.Conda = in.find(micromamba); in.Conda == "" {
			if err := in.download(ctx, micromamba); err != nil {
				return err
			}
			in.Conda = in.released(micromamba)
		}
	}
	var condaErr error
	if in.Conda != "" {
		if condaErr = in.conda(ctx, p); condaErr == nil || p.Release == "" {
			return condaErr
		}
	}
	if err := in.download(ctx, p); err != nil {
		return errors.Join(condaErr, err)
	}
	return nil
}

func (in Installer) conda(ctx context.Context, p Program) error {
	_, _ = fmt.Fprintf(in.Log, "installing %s from conda-forge\n", p)
	prefix := in.prefix(p)
	if err := os.RemoveAll(prefix); err != nil {
		return err
	}
	args := append([]string{"create", "--yes", "--quiet", "--prefix", prefix, "--override-channels", "--channel", "conda-forge"}, p.Conda...)
	if out, err := exec.CommandContext(ctx, in.Conda, args...).CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w\n%s", filepath.Base(in.Conda), err, out)
	}
	if !exists(filepath.Join(prefix, "bin", p.Name)) {
		return fmt.Errorf("the packages %v do not hold %s", p.Conda, p.Name)
	}
	return os.WriteFile(filepath.Join(prefix, doneFile), nil, 0o600)
}
