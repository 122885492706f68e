package e2e

import (
	"os"
	"os/exec"
	"path/filepath"

	"github.com/liveroute/liveroute/test/programs"
	"github.com/liveroute/liveroute/test/stack"
)

func testdata(name string) string { return filepath.Join(stack.Root(), "test/e2e/testdata", name) }

// python returns a command for the pinned Python, in a folder that is also its home.
func (e *env) python(dir string, args ...string) *exec.Cmd {
	cmd := must(stack.Command(e.Context(), programs.Python, args...))(e)
	bin := filepath.Dir(cmd.Path)
	cmd.Dir = dir
	cmd.Env = []string{
		"PATH=" + bin + ":" + os.Getenv("PATH"), "JAVA_HOME=" + filepath.Join(bin, "../lib/jvm"), "HOME=" + dir, "TMPDIR=" + dir,
		"LANG=C.UTF-8", "PYTHONPATH=" + filepath.Join(stack.Root(), "config/jupyterhub"), "PYTHONPYCACHEPREFIX=" + filepath.Join(programs.FromEnvironment().Cache, "pycache"),
	}
	return cmd
}

// scratch returns a folder that goes with the run, and so may outlast a test's processes.
func (e *env) scratch() string { return must(os.MkdirTemp(stack.Dir(), "scratch-"))(e) }

// file returns the path of a new file with some content.
func (e *env) file(content string) string {
	path := filepath.Join(e.scratch(), "file")
	e.ok(os.WriteFile(path, []byte(content), 0o600))
	return path
}

// run starts a command that ends with the test, and waits until it has printed a text.
func (e *env) run(cmd *exec.Cmd, ready string) *stack.Process {
	e.Helper()
	p := must(stack.Start(cmd))(e)
	e.own(p)
	e.ok(p.Await(e.Context(), func() error { return logHas(p, ready) }))
	return p
}
