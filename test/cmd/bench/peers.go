package main

import (
	"context"
	"errors"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/liveroute/liveroute/test/programs"
	"github.com/liveroute/liveroute/test/sandbox"
	"github.com/liveroute/liveroute/test/stack"
)

// The peers, as testdata/peers.py names them.
const (
	traefikProxy = "traefik-proxy"
	chp          = "chp"
)

// peers are jupyterhub-traefik-proxy, with its file provider, and configurable-http-proxy.
type peers struct {
	ip      string
	process *stack.Process
	input   io.Closer
}

func startPeers(ctx context.Context, line programs.Program, target string, routes int) *peers {
	p := &peers{ip: sandbox.NewIP()}
	cmd := must(stack.Command(ctx, programs.Python, filepath.Join(stack.Root(), "test/cmd/bench/testdata/peers.py"), p.ip, target, strconv.Itoa(routes)))
	cmd.Dir = must(os.MkdirTemp(stack.Dir(), "peers-"))
	check(os.Symlink(must(programs.FromEnvironment().Path(ctx, line)), filepath.Join(cmd.Dir, "traefik")))
	cmd.Env = []string{"HOME=" + cmd.Dir, "PATH=" + cmd.Dir + ":" + filepath.Dir(cmd.Path) + ":" + os.Getenv("PATH")}
	p.input = must(cmd.StdinPipe())
	p.process = must(stack.Start(cmd))
	check(p.process.Await(ctx, func() error {
		if !strings.Contains(p.process.Log(), "peers are up") {
			return errors.New(p.process.Tail(5))
		}
		return nil
	}))
	return p
}

func (p *peers) stop() {
	_ = p.input.Close()
	<-p.process.Done()
}

func (p *peers) call(ctx context.Context, method, peer, name string) {
	mustCall(ctx, method, "http://"+p.ip+":8000/"+peer+"/"+name, "")
}

// add adds a route, and waits for its first proxied byte.
func (p *peers) add(ctx context.Context, peer, name string) {
	p.call(ctx, http.MethodPost, peer, name)
	awaitPage(ctx, "http://"+p.ip+map[string]string{traefikProxy: ":8001", chp: ":8002"}[peer]+"/user/"+name)
}
