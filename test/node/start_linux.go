package node

import (
	"context"
	"embed"
	"errors"
	"fmt"
	"io"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/google/go-containerregistry/pkg/registry"

	"github.com/liveroute/liveroute/test/images"
	"github.com/liveroute/liveroute/test/programs"
	"github.com/liveroute/liveroute/test/serving"
	"github.com/liveroute/liveroute/test/stack"
)

// Node is a running node with its control plane.
type Node struct {
	*stack.Cluster
	processes []*stack.Process
}

//go:embed etc
var etc embed.FS

// path is where the node's programs find each other.
const path = stateDir + "/bin:/usr/sbin:/usr/bin:/sbin:/bin"

func (n *Node) start(ctx context.Context) (err error) {
	if err := writeFiles(); err != nil {
		return err
	}
	if _, err := stack.Serve("127.0.0.1:5000", registry.New(registry.Logger(log.New(io.Discard, "", 0)))); err != nil {
		return err
	}
	if err := images.Push(ctx, runtime.GOARCH, built("pause"), Registry+"/pause"); err != nil {
		return err
	}
	if n.Cluster, err = (stack.Options{NodeIP: IP}).Start(ctx); err != nil {
		return err
	}
	kubeconfig := "--kubeconfig=" + n.Kubeconfig
	err = errors.Join(
		os.Symlink(n.Kubeconfig, stateDir+"/kubeconfig"),
		n.run(exec.CommandContext(ctx, "/usr/bin/containerd", "--config="+stateDir+"/etc/containerd.toml"), nil),
		n.run(stack.Command(ctx, programs.Scheduler, kubeconfig, "--leader-elect=false", "--secure-port=0")),
		n.run(stack.Command(ctx, programs.Kubelet, kubeconfig, "--config="+stateDir+"/etc/kubelet.yaml", "--node-ip="+IP)),
		n.run(stack.Command(ctx, programs.KubeProxy, "--config="+stateDir+"/etc/kube-proxy.yaml")),
		n.run(stack.Command(ctx, programs.CoreDNS, "-conf="+stateDir+"/etc/Corefile")),
		n.enforcePolicies(ctx))
	if err != nil {
		return err
	}
	return serving.Install(ctx, n.Cluster, Registry)
}

func writeFiles() error {
	addresses := stateDir + "/addresses/pods"
	err := errors.Join(os.CopyFS(stateDir, etc), os.Mkdir(stateDir+"/bin", 0o755), os.MkdirAll(addresses, 0o755),
		// Without a memory of the last address, a new pod gets the first that is free, as soon as it is.
		os.Symlink(os.DevNull, addresses+"/last_reserved_ip.0"))
	// Installing the package would have made these.
	for _, name := range []string{"iptables", "iptables-save", "iptables-restore"} {
		err = errors.Join(err, os.Symlink("/usr/sbin/xtables-nft-multi", stateDir+"/bin/"+name))
	}
	return err
}

func (n *Node) run(cmd *exec.Cmd, err error) error {
	if err != nil {
		return err
	}
	cmd.Env = append(cmd.Env, "PATH="+path)
	p, err := stack.Start(cmd)
	if err == nil {
		n.processes = append(n.processes, p)
	}
	return err
}

// enforcePolicies starts the NetworkPolicy enforcer, which expects to be in a pod.
func (n *Node) enforcePolicies(ctx context.Context) error {
	const account = "/run/secrets/kubernetes.io/serviceaccount"
	err := errors.Join(os.MkdirAll(account, 0o700),
		os.WriteFile(account+"/token", []byte(n.Config.BearerToken), 0o600), os.WriteFile(account+"/ca.crt", n.Config.CAData, 0o600))
	// Its own rules need the queue of nftables, which not every kernel has.
	_, ruleErr := stack.Output(exec.CommandContext(ctx, stateDir+"/bin/iptables", "-t", "mangle", "-A", "FORWARD",
		"-m", "conntrack", "--ctstate", "NEW", "-j", "NFQUEUE", "--queue-num", "98", "--queue-bypass"))
	cmd := exec.CommandContext(ctx, built("netpol"), "--nfqueue-id=98", "--disable-nri", "--netfilter-bug-1766-fix=false", "--metrics-bind-address=127.0.0.1:9080")
	cmd.Env = []string{"KUBERNETES_SERVICE_HOST=" + IP, "KUBERNETES_SERVICE_PORT=6443"}
	return n.run(cmd, errors.Join(err, ruleErr))
}

// explain returns what the node's programs and pods last said.
func (n *Node) explain(ctx context.Context) error {
	var text strings.Builder
	for _, p := range n.processes {
		fmt.Fprintf(&text, "\n== %s\n%s\n", filepath.Base(p.Cmd.Path), p.Tail(8))
	}
	if n.Cluster != nil {
		pods, _ := n.Kubectl(ctx, "", "get", "nodes,pods", "--all-namespaces")
		text.WriteString("\n" + pods)
	}
	return errors.New(text.String())
}
