package programs

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// Unpack returns a folder with the files of Debian packages, and of what they need that the machine lacks.
// It installs nothing on the machine, and keeps package lists of its own.
func (in Installer) Unpack(ctx context.Context, packages ...string) (string, error) {
	sum := sha256.Sum256([]byte(strings.Join(packages, " ")))
	root := filepath.Join(in.Cache, "debian", fmt.Sprintf("%x", sum[:6]))
	unlock, err := in.lock()
	if err != nil {
		return "", err
	}
	defer unlock()
	if exists(filepath.Join(root, doneFile)) {
		return root, nil
	}
	_, _ = fmt.Fprintf(in.Log, "unpacking Debian's %s\n", strings.Join(packages, ", "))
	work := root + ".apt"
	defer func() { _ = os.RemoveAll(work) }()
	for _, dir := range []string{filepath.Join(root, "usr"), filepath.Join(work, "lists", "partial"), filepath.Join(work, "archives", "partial")} {
		err = errors.Join(err, os.MkdirAll(dir, 0o755))
	}
	run := func(name string, args ...string) {
		if err != nil {
			return
		}
		if out, runErr := exec.CommandContext(ctx, name, args...).CombinedOutput(); runErr != nil {
			err = fmt.Errorf("%s: %w\n%s", name, runErr, out)
		}
	}
	// Hooks, such as a container image's, would clean the machine's own package cache.
	settings := filepath.Join(work, "apt.conf")
	err = errors.Join(err, os.WriteFile(settings, fmt.Appendf(nil, "Dir::State::Lists %q;\nDir::Cache %q;\nDebug::NoLocking true;\n"+
		"#clear APT::Update::Post-Invoke;\n#clear APT::Update::Post-Invoke-Success;\n", filepath.Join(work, "lists"), work), 0o600))
	run("apt-get", "-c", settings, "update")
	run("apt-get", append([]string{"-c", settings, "install", "--yes", "--download-only", "--no-install-recommends", "--no-upgrade"}, packages...)...)
	archives, _ := filepath.Glob(filepath.Join(work, "archives", "*.deb"))
	for _, archive := range archives {
		run("dpkg-deb", "--extract", archive, root)
	}
	if err != nil {
		return "", fmt.Errorf("cannot get the Debian packages %s: %w", strings.Join(packages, ", "), err)
	}
	return root, os.WriteFile(filepath.Join(root, doneFile), nil, 0o600)
}
