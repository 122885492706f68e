package programs

import (
	"runtime"
	"strings"
)

// Program is a pinned program, and the ways to get it.
type Program struct {
	Name    string // of the executable
	Version string
	// Conda lists the conda-forge packages that provide it.
	Conda []string
	// Debian, if set, is the package that provides it in their place, in the version that the machine's Debian has.
	Debian string
	// Release and Checksums are the URLs of the maker's build, a bare program or
	// a .tar.gz, and of its SHA-256. {v}, {os} and {arch} are filled in.
	Release, Checksums string
}

func (p Program) String() string { return p.Name + "-" + p.Version }

func (p Program) expand(url string) string {
	condaArch := map[string]string{"amd64": "64", "arm64": "aarch64"}[runtime.GOARCH]
	return strings.NewReplacer("{v}", p.Version, "{os}", runtime.GOOS, "{arch}", runtime.GOARCH, "{condaArch}", condaArch).Replace(url)
}

func kubernetes(name, conda string) Program {
	const version = "1.34.3"
	release := "https://dl.k8s.io/release/v{v}/bin/{os}/{arch}/" + name
	return Program{Name: name, Version: version, Conda: []string{conda + "=" + version}, Release: release, Checksums: release + ".sha256"}
}

func traefik(version string) Program {
	const base = "https://github.com/traefik/traefik/releases/download/v{v}/traefik_v{v}"
	return Program{Name: "traefik", Version: version, Conda: []string{"traefik=" + version}, Release: base + "_{os}_{arch}.tar.gz", Checksums: base + "_checksums.txt"}
}

// The programs of the local stack.
var (
	APIServer         = kubernetes("kube-apiserver", "kubernetes-server")
	ControllerManager = kubernetes("kube-controller-manager", "kubernetes-server")
	Kubectl           = kubernetes("kubectl", "kubernetes-client")
	Traefik3          = traefik("3.7.1")
	Traefik2          = traefik("2.11.2")
	Etcd              = Program{
		Name: "etcd", Version: "3.4.16", Conda: []string{"etcd=3.4.16"},
		Release:   "https://github.com/etcd-io/etcd/releases/download/v{v}/etcd-v{v}-{os}-{arch}.tar.gz",
		Checksums: "https://github.com/etcd-io/etcd/releases/download/v{v}/SHA256SUMS",
	}
	Helm = Program{
		Name: "helm", Version: "4.2.0", Conda: []string{"kubernetes-helm=4.2.0"},
		Release:   "https://get.helm.sh/helm-v{v}-{os}-{arch}.tar.gz",
		Checksums: "https://get.helm.sh/helm-v{v}-{os}-{arch}.tar.gz.sha256sum",
	}
	Linter = Program{
		Name: "golangci-lint", Version: "2.12.2", Conda: []string{"golangci-lint=2.12.2"},
		Release:   "https://github.com/golangci/golangci-lint/releases/download/v{v}/golangci-lint-{v}-{os}-{arch}.tar.gz",
		Checksums: "https://github.com/golangci/golangci-lint/releases/download/v{v}/golangci-lint-{v}-checksums.txt",
	}
	Prometheus = Program{Name: "prometheus", Version: "debian", Debian: "prometheus"}
	Promtool   = Program{Name: "promtool", Version: "debian", Debian: "prometheus"} // which conda-forge lacks
	Chromium   = Program{Name: "chromium", Version: "debian", Debian: "chromium"}
	Login      = Program{
		Name: "oauth2-proxy", Version: "7.15.1", Conda: []string{"oauth2-proxy=7.15.1"},
		Release:   "https://github.com/oauth2-proxy/oauth2-proxy/releases/download/v{v}/oauth2-proxy-v{v}.{os}-{arch}.tar.gz",
		Checksums: "https://github.com/oauth2-proxy/oauth2-proxy/releases/download/v{v}/oauth2-proxy-v{v}.{os}-{arch}.tar.gz-sha256sum.txt",
	}
	Ray = Program{Name: "ray", Version: "2.54.0", Conda: []string{"ray-default=2.54.0"}}
	// Python comes with the programs that liveroute serves, and the tools for its one Python file.
	Python = Program{Name: "python", Version: "3.12", Conda: []string{
		"python=3.12", "jupyterhub=5.4.3", "jupyter_server=2.21.1", "ipykernel=7.4.0", "distributed=2026.8.0", "bokeh=3.10.0",
		"pyspark=4.1.2", "openjdk=17", "ruff=0.16.9", "mypy=1.20.0",
		"jupyterhub-traefik-proxy=2.1.0", "configurable-http-proxy=5.2.0", // the benchmark's peers
	}}
	// micromamba is fetched only for a program that has no release of its own.
	micromamba = Program{
		Name: "micromamba", Version: "2.9.0",
		Release:   "https://github.com/mamba-org/micromamba-releases/releases/download/{v}-0/micromamba-{os}-{condaArch}",
		Checksums: "https://github.com/mamba-org/micromamba-releases/releases/download/{v}-0/micromamba-{os}-{condaArch}.sha256",
	}
)

// The programs of the real node, besides a control plane and NodeSystem.
var (
	Scheduler = kubernetes("kube-scheduler", "kubernetes-server")
	Kubelet   = kubernetes("kubelet", "kubernetes-server")
	KubeProxy = kubernetes("kube-proxy", "kubernetes-server")
	CoreDNS   = Program{Name: "coredns", Version: "1.8.4", Conda: []string{"coredns=1.8.4"}}
)

// NodeSystem lists the Debian packages of the real node.
var NodeSystem = []string{"containerd", "runc", "containernetworking-plugins", "iptables"}

// ControlPlane lists what any stack needs besides a Traefik.
var ControlPlane = []Program{Etcd, APIServer, ControllerManager, Kubectl}

// Tools lists the programs that the Makefile runs itself.
var Tools = []Program{Linter, Python}
