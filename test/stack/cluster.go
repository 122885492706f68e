package stack

import (
	"context"
	"crypto/rand"
	"errors"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"k8s.io/client-go/util/cert"
	"k8s.io/client-go/util/keyutil"

	"github.com/liveroute/liveroute/test/programs"
	"github.com/liveroute/liveroute/test/sandbox"
)

// Cluster is a control plane without nodes: etcd, the API server with RBAC on,
// and the controllers for garbage collection, endpoints and deployments.
type Cluster struct {
	Address    string // of the API server
	Kubeconfig string // an administrator's
	Config     *rest.Config
	Client     *kubernetes.Clientset
	Dynamic    dynamic.Interface

	APIServer, Controllers *Process

	dir  string
	etcd *Process
}

// StartCluster returns a cluster with Traefik's CRDs and any others given as YAML.
func StartCluster(ctx context.Context, crds ...string) (*Cluster, error) {
	etcd, err := programs.FromEnvironment().Path(ctx, programs.Etcd)
	if err != nil {
		return nil, err
	}
	return StartClusterOn(ctx, etcd, crds...)
}

// StartClusterOn is StartCluster with the etcd at a path.
func StartClusterOn(ctx context.Context, etcd string, crds ...string) (*Cluster, error) {
	c := &Cluster{}
	if err := c.start(ctx, etcd, crds); err != nil {
		c.Stop()
		return nil, err
	}
	return c, nil
}

func (c *Cluster) start(ctx context.Context, etcdPath string, crds []string) (err error) {
	if c.dir, err = os.MkdirTemp(Dir(), "cluster-"); err != nil {
		return err
	}
	listen, err := addresses(6443, 2379, 2380)
	if err != nil {
		return err
	}
	c.Address = listen[0]
	etcd, peer := "http://"+listen[1], "http://"+listen[2]
	c.etcd, err = Start(&exec.Cmd{Path: etcdPath, Env: []string{"ETCD_UNSUPPORTED_ARCH=arm64"}, Args: []string{
		"etcd", "--data-dir=" + c.file("etcd"), "--listen-client-urls=" + etcd, "--advertise-client-urls=" + etcd,
		"--listen-peer-urls=" + peer, "--initial-advertise-peer-urls=" + peer, "--initial-cluster=default=" + peer,
	}})
	if err != nil {
		return err
	}
	if err := c.startAPIServer(ctx, etcd); err != nil {
		return err
	}
	if err := c.installCRDs(ctx, crds); err != nil {
		return err
	}
	// The collector comes after the CRDs, as it is slow to notice new kinds.
	c.Controllers, err = startProgram(ctx, programs.ControllerManager, nil,
		"--kubeconfig="+c.Kubeconfig, "--leader-elect=false", "--secure-port=0", "--kube-api-qps=200", "--kube-api-burst=200",
		"--controllers=garbage-collector-controller,endpoints-controller,endpointslice-controller,"+
			"endpointslice-mirroring-controller,deployment-controller,replicaset-controller")
	if err != nil {
		return err
	}
	return c.Apply(ctx, "{apiVersion: v1, kind: Node, metadata: {name: "+NodeName+"}}")
}

func (c *Cluster) file(name string) string { return filepath.Join(c.dir, name) }

func (c *Cluster) startAPIServer(ctx context.Context, etcd string) error {
	host, port, _ := net.SplitHostPort(c.Address)
	certificate, key, err := cert.GenerateSelfSignedCertKey(host, []net.IP{net.IPv4(127, 0, 0, 1)}, nil)
	if err != nil {
		return err
	}
	signingKey, err := keyutil.MakeEllipticPrivateKeyPEM()
	if err != nil {
		return err
	}
	token := rand.Text()
	c.Config = &rest.Config{
		Host: "https://" + c.Address, BearerToken: token, TLSClientConfig: rest.TLSClientConfig{CAData: certificate},
		QPS: -1, WarningHandler: rest.NoWarnings{},
	}
	for name, content := range map[string][]byte{
		"tls.crt": certificate, "tls.key": key, "signing.key": signingKey,
		"tokens.csv": []byte(token + ",admin,admin,system:masters\n"),
	} {
		err = errors.Join(err, os.WriteFile(c.file(name), content, 0o600))
	}
	if err != nil {
		return err
	}
	if c.Kubeconfig, err = c.WriteKubeconfig(c.Config.Host, token, "default"); err != nil {
		return err
	}
	c.Client, c.Dynamic = kubernetes.NewForConfigOrDie(c.Config), dynamic.NewForConfigOrDie(c.Config)
	c.APIServer, err = startProgram(ctx, programs.APIServer, nil,
		"--etcd-servers="+etcd, "--bind-address="+host, "--secure-port="+port,
		"--advertise-address=198.18.0.1", "--endpoint-reconciler-type=none", "--service-cluster-ip-range="+sandbox.ServiceRange,
		"--tls-cert-file="+c.file("tls.crt"), "--tls-private-key-file="+c.file("tls.key"),
		"--token-auth-file="+c.file("tokens.csv"), "--authorization-mode=RBAC",
		"--service-account-key-file="+c.file("signing.key"), "--service-account-signing-key-file="+c.file("signing.key"),
		"--service-account-issuer=https://kubernetes.default.svc",
		"--disable-admission-plugins=ServiceAccount", "--enable-admission-plugins=OwnerReferencesPermissionEnforcement")
	if err != nil {
		return err
	}
	return c.awaitAPIServer(ctx)
}

func (c *Cluster) awaitAPIServer(ctx context.Context) error {
	return c.APIServer.Await(ctx, func() error { return c.Client.RESTClient().Get().AbsPath("/readyz").Do(ctx).Error() })
}

// RestartAPIServer kills the API server, calls meanwhile, and starts it again.
func (c *Cluster) RestartAPIServer(ctx context.Context, meanwhile func()) (err error) {
	c.APIServer.Kill()
	meanwhile()
	if c.APIServer, err = c.APIServer.Again(); err != nil {
		return err
	}
	return c.awaitAPIServer(ctx)
}

func (c *Cluster) installCRDs(ctx context.Context, others []string) error {
	dir, err := ModuleDir(ctx, Root(), "github.com/traefik/traefik/v3")
	if err != nil {
		return err
	}
	crds, err := os.ReadFile(filepath.Join(dir, "docs/content/reference/dynamic-configuration/kubernetes-crd-definition-v1.yml"))
	if err != nil {
		return err
	}
	// Traefik 2.11 waits forever unless its former group is there too.
	former := strings.ReplaceAll(string(crds), "traefik.io", "traefik.containo.us")
	if err := c.Apply(ctx, append(others, string(crds), former)...); err != nil {
		return err
	}
	_, err = c.Kubectl(ctx, "", "wait", "--for=condition=Established", "crd", "--all")
	return err
}

// WriteKubeconfig returns the path of a new kubeconfig for this cluster, reached at server.
func (c *Cluster) WriteKubeconfig(server, token, namespace string) (string, error) {
	path := c.file("kubeconfig-" + strings.ToLower(rand.Text()[:8]))
	return path, clientcmd.WriteToFile(clientcmdapi.Config{
		Clusters:       map[string]*clientcmdapi.Cluster{"local": {Server: server, CertificateAuthorityData: c.Config.CAData}},
		AuthInfos:      map[string]*clientcmdapi.AuthInfo{"local": {Token: token}},
		Contexts:       map[string]*clientcmdapi.Context{"local": {Cluster: "local", AuthInfo: "local", Namespace: namespace}},
		CurrentContext: "local",
	}, path)
}

// Kubectl runs kubectl as the administrator, and returns what it printed.
func (c *Cluster) Kubectl(ctx context.Context, input string, args ...string) (string, error) {
	cmd, err := Command(ctx, programs.Kubectl, append([]string{"--kubeconfig=" + c.Kubeconfig, "--cache-dir=" + c.file("kubectl")}, args...)...)
	if err != nil {
		return "", err
	}
	cmd.Stdin = strings.NewReader(input)
	return Output(cmd)
}

// Apply applies YAML documents.
func (c *Cluster) Apply(ctx context.Context, documents ...string) error {
	_, err := c.Kubectl(ctx, "---\n"+strings.Join(documents, "\n---\n"), "apply", "--server-side", "--force-conflicts", "--validate=false", "-f", "-")
	return err
}

// Stop ends the cluster's programs.
func (c *Cluster) Stop() {
	c.Controllers.Kill()
	c.APIServer.Kill()
	c.etcd.Kill()
}
