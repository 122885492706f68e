package stack

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/liveroute/liveroute/test/programs"
	"github.com/liveroute/liveroute/test/sandbox"
)

// Process is a running program, with its output in a file.
type Process struct {
	Cmd  *exec.Cmd
	log  string
	done chan struct{}
}

// ExitError says that a process has ended.
type ExitError struct{ Name, Tail string }

func (e *ExitError) Error() string { return e.Name + " has ended:\n" + e.Tail }

// Command returns the command for a pinned program.
func Command(ctx context.Context, p programs.Program, args ...string) (*exec.Cmd, error) {
	path, err := programs.FromEnvironment().Path(ctx, p)
	return exec.CommandContext(context.WithoutCancel(ctx), path, args...), err
}

// Start starts a command in a process group of its own.
func Start(cmd *exec.Cmd) (*Process, error) {
	log, err := os.CreateTemp(Dir(), filepath.Base(cmd.Path)+"-*.log")
	if err != nil {
		return nil, err
	}
	defer func() { _ = log.Close() }()
	cmd.Stdout, cmd.Stderr = log, log
	if cmd.SysProcAttr == nil {
		cmd.SysProcAttr = &syscall.SysProcAttr{}
	}
	cmd.SysProcAttr.Setpgid = true
	if err := sandbox.Start(cmd); err != nil {
		return nil, err
	}
	p := &Process{Cmd: cmd, log: log.Name(), done: make(chan struct{})}
	go func() {
		_ = cmd.Wait()
		close(p.done)
	}()
	return p, nil
}

// ProgramEnv is given to every program that StartProgram starts.
var ProgramEnv []string

// StartProgram starts a pinned program with env as its whole environment.
func StartProgram(ctx context.Context, program programs.Program, env []string, args ...string) (*Process, error) {
	cmd, err := Command(ctx, program, args...)
	if err != nil {
		return nil, err
	}
	cmd.Env = slices.Concat(ProgramEnv, env)
	return Start(cmd)
}

// Await polls until check passes. It gives up at once if the process ends.
func (p *Process) Await(ctx context.Context, check func() error) error {
	err := Poll(ctx, 3*time.Minute, func() error {
		select {
		case <-p.done:
			if check() == nil { // it may have been its last act
				return nil
			}
			return &ExitError{filepath.Base(p.Cmd.Path), p.Tail(15)}
		default:
			return check()
		}
	})
	if err != nil {
		return fmt.Errorf("waiting for %s: %w", filepath.Base(p.Cmd.Path), err)
	}
	return nil
}

// Done is closed once the process has ended.
func (p *Process) Done() <-chan struct{} { return p.done }

// Log returns all that the process has printed.
func (p *Process) Log() string {
	text, _ := os.ReadFile(p.log)
	return string(text)
}

// Tail returns the last lines that the process has printed.
func (p *Process) Tail(n int) string {
	lines := strings.Split(strings.TrimSpace(p.Log()), "\n")
	return strings.Join(lines[max(len(lines)-n, 0):], "\n")
}

// Signal sends a signal to the process alone.
func (p *Process) Signal(s syscall.Signal) { _ = p.Cmd.Process.Signal(s) }

// Kill ends the process and its group, and waits for that. p may be nil.
func (p *Process) Kill() {
	if p == nil {
		return
	}
	select {
	case <-p.done: // its id may be another's by now
	default:
		_ = syscall.Kill(-p.Cmd.Process.Pid, syscall.SIGKILL)
		<-p.done
	}
}

// Again starts the same command anew.
func (p *Process) Again() (*Process, error) {
	return Start(&exec.Cmd{Path: p.Cmd.Path, Args: p.Cmd.Args, Env: p.Cmd.Env, Dir: p.Cmd.Dir})
}
