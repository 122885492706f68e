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

	options Options
	dir     string
	etcd    *Process
}

// APIServiceIP is the address at which pods reach the API server.
const APIServiceIP = "198.19.0.1"

// Options change a control plane.
type Options struct {
	// Etcd is the path of an etcd to run in place of the pinned one.
	Etcd string
	// NodeIP, if set, makes it a whole control plane for a real node at that address.
	NodeIP string
	// DefaultRate leaves each controller its default of 20 calls a second, where tests give it 200.
	DefaultRate bool
	// WithoutTraefikCRDs leaves those out.
	WithoutTraefikCRDs bool
}

// StartCluster returns a cluster with Traefik's CRDs and any others given as YAML.
func StartCluster(ctx context.Context, crds ...string) (*Cluster, error) {
	return Options{}.Start(ctx, crds...)
}

// Start is StartCluster with options. The control plane for a real node gets no CRDs.
func (o Options) Start(ctx context.Context, crds ...string) (*Cluster, error) {
	c := &Cluster{options: o}
	if err := c.start(ctx, crds); err != nil {
		c.Stop()
		return nil, err
	}
	return c, nil
}

func (c *Cluster) start(ctx context.Context, crds []string) (err error) {
	if c.dir, err = os.MkdirTemp(Dir(), "cluster-"); err != nil {
		return err
	}
	listen, err := addresses(6443, 2379, 2380)
	if err != nil {
		return err
	}
	if c.Address = listen[0]; c.options.NodeIP != "" {
		c.Address = c.options.NodeIP + ":6443"
	}
	etcd := "http://" + listen[1]
	if err := c.startEtcd(ctx, etcd, "http://"+listen[2]); err != nil {
		return err
	}
	if err := c.startAPIServer(ctx, etcd); err != nil {
		return err
	}
	if c.options.NodeIP != "" {
		return c.startControllers(ctx, "--root-ca-file="+c.file("tls.crt"), "--flex-volume-plugin-dir="+c.file("volume-plugins"))
	}
	// The collector comes after the CRDs, as it is slow to notice new kinds.
	if err := c.installCRDs(ctx, crds); err != nil {
		return err
	}
	err = c.startControllers(ctx, "--controllers=garbage-collector-controller,endpoints-controller,endpointslice-controller,"+
		"endpointslice-mirroring-controller,deployment-controller,replicaset-controller")
	if err != nil {
		return err
	}
	return c.Apply(ctx, "{apiVersion: v1, kind: Node, metadata: {name: "+NodeName+"}}")
}

func (c *Cluster) startEtcd(ctx context.Context, client, peer string) (err error) {
	path := c.options.Etcd
	if path == "" {
		if path, err = programs.FromEnvironment().Path(ctx, programs.Etcd); err != nil {
			return err
		}
	}
	c.etcd, err = Start(&exec.Cmd{Path: path, Env: []string{"ETCD_UNSUPPORTED_ARCH=arm64"}, Args: []string{
		"etcd", "--data-dir=" + c.file("etcd"), "--listen-client-urls=" + client, "--advertise-client-urls=" + client,
		"--listen-peer-urls=" + peer, "--initial-advertise-peer-urls=" + peer, "--initial-cluster=default=" + peer,
	}})
	return err
}

func (c *Cluster) startControllers(ctx context.Context, flags ...string) (err error) {
	if !c.options.DefaultRate {
		flags = append(flags, "--kube-api-qps=1000", "--kube-api-burst=1000")
	}
	c.Controllers, err = StartProgram(ctx, programs.ControllerManager, nil, append(flags, "--kubeconfig="+c.Kubeconfig, "--leader-elect=false", "--secure-port=0")...)
	return err
}

func (c *Cluster) file(name string) string { return filepath.Join(c.dir, name) }

func (c *Cluster) startAPIServer(ctx context.Context, etcd string) error {
	host, port, _ := net.SplitHostPort(c.Address)
	certificate, key, err := cert.GenerateSelfSignedCertKey(host, []net.IP{net.IPv4(127, 0, 0, 1), net.ParseIP(APIServiceIP)}, []string{"kubernetes.default.svc"})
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
	flags := []string{"--advertise-address=198.18.0.1", "--endpoint-reconciler-type=none", "--disable-admission-plugins=ServiceAccount"}
	services := sandbox.ServiceRange + ",2001:db8:1::/112"
	if c.options.NodeIP != "" {
		services = sandbox.ServiceRange
		flags = []string{"--advertise-address=" + c.options.NodeIP, "--kubelet-preferred-address-types=InternalIP"}
	}
	c.APIServer, err = StartProgram(ctx, programs.APIServer, nil, append(flags,
		"--etcd-servers="+etcd, "--bind-address="+host, "--secure-port="+port,
		"--service-cluster-ip-range="+services,
		"--tls-cert-file="+c.file("tls.crt"), "--tls-private-key-file="+c.file("tls.key"),
		"--token-auth-file="+c.file("tokens.csv"), "--authorization-mode=RBAC",
		"--service-account-key-file="+c.file("signing.key"), "--service-account-signing-key-file="+c.file("signing.key"),
		"--service-account-issuer=https://kubernetes.default.svc",
		"--enable-admission-plugins=OwnerReferencesPermissionEnforcement")...)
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
