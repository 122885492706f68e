package node

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
)

const cgroupRoot = "/sys/fs/cgroup"

// hierarchy is one mounted tree of cgroups, and the node's place in it.
type hierarchy struct {
	// Mount is where it is mounted, and Controllers are its mount options. Version 2 has none.
	Mount, Controllers string
	// Dir is the cgroup that holds all of the node.
	Dir string
}

// hierarchies returns a place of the given name below this process's own cgroup in each hierarchy.
func hierarchies(name string) (all []hierarchy, err error) {
	memberships, err := os.ReadFile("/proc/self/cgroup")
	mounts, mountsErr := os.ReadFile("/proc/self/mountinfo")
	if err = errors.Join(err, mountsErr); err != nil {
		return nil, err
	}
	for membership := range strings.Lines(string(memberships)) {
		own := strings.SplitN(strings.TrimSpace(membership), ":", 3)
		controllers, path := own[1], own[2]
		for mount := range strings.Lines(string(mounts)) {
			fields := strings.Fields(mount)
			root, at, kind, options := fields[3], fields[4], fields[len(fields)-3], strings.Split(fields[len(fields)-1], ",")
			matches := kind == "cgroup" && slices.Contains(options, strings.Split(controllers, ",")[0]) || kind == "cgroup2" && controllers == ""
			if matches && strings.HasPrefix(at, cgroupRoot) {
				parent := filepath.Join(at, strings.TrimPrefix(path, root))
				// In version 2, a cgroup that has processes can pass no controller on.
				for at == cgroupRoot && parent != at && setting(parent, "cgroup.subtree_control") == "" {
					parent = filepath.Dir(parent)
				}
				all = append(all, hierarchy{at, controllers, filepath.Join(parent, name)})
				break
			}
		}
	}
	return all, nil
}

func setting(dir, name string) string {
	text, _ := os.ReadFile(filepath.Join(dir, name))
	return strings.TrimSpace(string(text))
}

func makeCgroup(dir string) error {
	err := os.Mkdir(dir, 0o755)
	for _, name := range []string{"cpuset.cpus", "cpuset.mems"} { // version 1 admits no process without them
		if inherited := setting(filepath.Dir(dir), name); inherited != "" && err == nil {
			err = os.WriteFile(filepath.Join(dir, name), []byte(inherited), 0)
		}
	}
	return err
}

func joinCgroup(dir string) error {
	return os.WriteFile(filepath.Join(dir, "cgroup.procs"), []byte("0"), 0)
}

// removeCgroup removes a cgroup and those below it. It fails while one has a process.
func removeCgroup(dir string) error {
	entries, err := os.ReadDir(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	for _, entry := range entries {
		if entry.IsDir() {
			err = errors.Join(err, removeCgroup(filepath.Join(dir, entry.Name())))
		}
	}
	return errors.Join(err, os.Remove(dir))
}

// mountCgroups mounts each hierarchy anew, so that it shows only the node's part.
func mountCgroups(all []hierarchy) error {
	if all[0].Mount == cgroupRoot {
		// The kubelet's cgroups get controllers only if the node's own has no process.
		leaf := filepath.Join(cgroupRoot, "init")
		return errors.Join(syscall.Mount("cgroup", cgroupRoot, "cgroup2", 0, ""), makeCgroup(leaf), joinCgroup(leaf))
	}
	err := syscall.Mount("tmpfs", cgroupRoot, "tmpfs", 0, "mode=755")
	for _, h := range all {
		kind := map[bool]string{true: "cgroup2", false: "cgroup"}[h.Controllers == ""]
		if mountErr := errors.Join(os.Mkdir(h.Mount, 0o755), syscall.Mount(kind, h.Mount, kind, 0, h.Controllers)); mountErr != nil {
			err = errors.Join(err, fmt.Errorf("mounting %s: %w", h.Mount, mountErr))
		}
	}
	return err
}
