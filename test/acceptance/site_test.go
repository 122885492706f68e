package acceptance

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/base64"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"testing"
	"time"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/liveroute/liveroute/function/client"
	"github.com/liveroute/liveroute/test/images"
	"github.com/liveroute/liveroute/test/programs"
	"github.com/liveroute/liveroute/test/stack"
)

var (
	registry     = flag.String("registry", "", "where to push images, which the cluster must be able to pull")
	traefikImage = flag.String("traefik-image", "", "an image of Traefik 3, in place of one made from this machine's program")
)

// patience is for whatever the product does not promise, on a cluster that may have to start a node.
const patience = 5 * time.Minute

// site is one installation: the function, a Traefik, and users' pods, each in a namespace.
type site struct {
	testing.TB
	ctx              context.Context // ends at Ctrl-C
	config           *rest.Config
	dir              string
	arch             string // of the nodes
	own, edge, users string
	eventing, oidc   bool
	images           string // how their tags begin
	puppetImage      string
	token            string
	// hub is the pod from which the tests call.
	hub *pod
	api *client.Client
}

// in returns the site for a subtest.
func (s *site) in(t testing.TB) *site {
	other := *s
	other.TB = t
	return &other
}

// newSite installs the function with a Traefik of its own.
func newSite(t testing.TB) *site {
	s := newEmptySite(t, (*site).addTraefikCRDs)
	if s.eventing = s.hasCRD("brokers.eventing.knative.dev"); s.eventing {
		s.oidc = s.get("knative-eventing", "configmap/config-features", "{.data.authentication-oidc}") == "enabled"
	}
	s.make("install", "BINDIR="+s.dir)
	// An ingress class keeps its routes from the cluster's own Traefik.
	s.installTraefik("providers.kubernetesCRD.namespaces={" + s.users + "},providers.kubernetesCRD.ingressClass=" + s.own)
	s.hub = s.startPod("hub")
	s.install(fmt.Sprintf(`
settings: {traefikService: %[1]s/traefik, publicURL: %[2]q}
classes: {default: {ingressClass: %[3]s, annotations: {kubernetes.io/ingress.class: %[3]s}}}`, s.edge, s.front(), s.own))
	s.awaitTraefik()
	return s
}

// newEmptySite adds any CRDs, makes the namespaces, and pushes the images.
func newEmptySite(t testing.TB, crds func(*site)) *site {
	if *registry == "" {
		t.Skip("this needs a cluster; run make test-cluster, or make acceptance REGISTRY=...")
	}
	// Ctrl-C fails whatever is under way, and the cleanups still run.
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGPIPE)
	t.Cleanup(stop)
	name := "liveroute-test-" + strings.ToLower(rand.Text()[:5])
	s := &site{TB: t, ctx: ctx, dir: t.TempDir(), own: name, edge: name + "-edge", users: name + "-users"}
	loader := clientcmd.NewNonInteractiveDeferredLoadingClientConfig(clientcmd.NewDefaultClientConfigLoadingRules(), nil)
	s.config = must(loader.ClientConfig())(t)
	t.Logf("installing into %s* at %s", name, s.config.Host)
	if !s.hasCRD("services.serving.knative.dev") {
		t.Fatal("the cluster has no Knative Serving")
	}
	s.arch = s.get("", "nodes", "{.items[0].status.nodeInfo.architecture}")
	if crds != nil {
		crds(s) // first, so that they go last
	}
	t.Cleanup(s.remove)
	for _, namespace := range []string{s.edge, s.users} {
		s.kubectl("create", "namespace", namespace)
	}
	s.pushImages()
	return s
}

func (s *site) hasCRD(name string) bool {
	return s.kubectl("get", "crd", name, "--ignore-not-found", "-o", "name") != ""
}

// addTraefikCRDs touches none that the cluster has, and takes none away that someone else has begun to use.
func (s *site) addTraefikCRDs() {
	if strings.Contains(s.kubectl("get", "crd", "-o", "name")+"\n", ".traefik.io\n") {
		return
	}
	crds := must(stack.TraefikCRDs(s.ctx))(s)
	s.Cleanup(func() {
		if s.tidy(programs.Kubectl, "", "get", "ingressroutes.traefik.io", "--all-namespaces", "-o", "name") == "" {
			s.tidy(programs.Kubectl, crds, "delete", "--ignore-not-found", "-f", "-")
		}
	})
	s.tidy(programs.Kubectl, crds, "create", "-f", "-")
}

// pushedBy names the first site, whose images the others share.
var pushedBy string

func (s *site) pushImages() {
	s.images = cmp.Or(pushedBy, s.own)
	if s.puppetImage = *registry + "/liveroute-test-puppet:" + s.images; pushedBy != "" {
		return
	}
	s.pushFunction("1")
	s.ok(images.BuildPuppet(s.ctx, s.arch, filepath.Join(s.dir, "puppet")))
	s.ok(images.Push(s.ctx, s.arch, filepath.Join(s.dir, "puppet"), s.puppetImage))
	pushedBy = s.own
}

func (s *site) pushTraefik() {
	if *traefikImage != "" {
		return
	}
	if runtime.GOOS != "linux" || runtime.GOARCH != s.arch {
		s.Fatalf("this machine's Traefik does not run on the cluster's linux/%s; name an image in TRAEFIK_IMAGE", s.arch)
	}
	*traefikImage = *registry + "/liveroute-test-traefik:" + programs.Traefik3.Version
	s.ok(images.Push(s.ctx, s.arch, must(programs.FromEnvironment().Path(s.ctx, programs.Traefik3))(s), *traefikImage))
}

// pushFunction pushes the image, and returns the value that names it.
func (s *site) pushFunction(version string) string {
	s.make("image", "IMAGE="+*registry+"/liveroute:"+s.tag(version), "PLATFORMS=linux/"+s.arch, "DIST="+s.dir)
	return "image.tag=" + s.tag(version)
}

func (s *site) tag(version string) string { return s.images + "-" + version }

// installTraefik runs a Traefik with the shipped values, and those that are set here.
func (s *site) installTraefik(set string) {
	s.pushTraefik()
	shipped := string(must(os.ReadFile(filepath.Join(stack.Root(), "config/traefik/values.yaml")))(s))
	values := strings.Replace(shipped, "kubernetes.io/metadata.name: liveroute", "kubernetes.io/metadata.name: "+s.own, 1)
	must(s.try(programs.Helm, values, "install", "traefik", "test/traefikchart", "-n", s.edge, "-f", "-", "--set", "image="+*traefikImage, "--set", set))(s)
}

func (s *site) awaitTraefik() {
	s.kubectl("-n", s.edge, "rollout", "status", "deployment/traefik", "--timeout="+patience.String())
}

// install installs the chart, with values that say which proxy it is for.
func (s *site) install(proxy string) {
	values := proxy + fmt.Sprintf(`
namespaces: [%[1]s]
users: [{kind: ServiceAccount, name: operator, namespace: %[1]s}]
function: {annotations: {autoscaling.knative.dev/window: 6s}}
sweep: {suspend: true} # so that it wakes nothing unasked
eventing: {enabled: %[2]t, oidc: %[3]t, senders: [%[1]s/default]}
services: {enabled: %[2]t}`, s.users, s.eventing, s.oidc)
	must(s.try(programs.Helm, values, "install", "liveroute", "config/chart", "-n", s.own, "--create-namespace", "-f", "-",
		"--set", "image.repository="+*registry+"/liveroute", "--set", "image.tag="+s.tag("1")))(s)
	kinds := "ksvc" // for which Helm's --wait is not reliable on a first install
	if s.eventing {
		kinds += ",brokers,triggers,apiserversources"
	}
	s.kubectl("-n", s.own, "wait", "--for=condition=Ready", kinds, "--all", "--timeout="+patience.String())
	s.kubectl("-n", s.own, "wait", "--for=condition=Complete", "jobs", "--all", "--timeout="+patience.String()) // or it would wake the function later
	s.token = s.secret("token")
	s.api = must(client.New(s.functionURL(), s.token, client.WithHTTPClient(s.hub.client), client.WithRetries(0)))(s)
}

func (s *site) secret(key string) string {
	return string(must(base64.StdEncoding.DecodeString(s.get(s.own, "secret/liveroute", "{.data."+key+"}")))(s))
}

func (s *site) functionURL() string { return "http://liveroute." + s.own + ".svc" }

func (s *site) front() string { return "http://traefik." + s.edge + ".svc" }

func (s *site) remove() {
	if s.Failed() && s.ctx.Err() == nil {
		s.explain()
	}
	// The releases have objects outside their namespaces.
	s.tidy(programs.Helm, "", "uninstall", "traefik", "-n", s.edge, "--ignore-not-found")
	s.tidy(programs.Helm, "", "uninstall", "liveroute", "-n", s.own, "--ignore-not-found")
	namespaces := []string{"delete", "namespace", s.own, s.edge, s.users, "--ignore-not-found"}
	if onOwnNode { // where no one minds that the function's pod drains for half a minute more
		s.tidy(programs.Kubectl, "", append(namespaces, "--wait=false")...)
		s.tidy(programs.Kubectl, "", "-n", s.own, "delete", "pods", "--all", "--force", "--wait=false")
	}
	s.tidy(programs.Kubectl, "", append(namespaces, "--timeout="+patience.String())...)
}

// tidy runs a program even after Ctrl-C.
func (s *site) tidy(p programs.Program, input string, args ...string) string {
	after := *s
	after.ctx = context.WithoutCancel(s.ctx)
	out, err := after.try(p, input, args...)
	if err != nil {
		s.Error(err)
	}
	return out
}

func (s *site) explain() {
	for _, args := range [][]string{
		{"-n", s.own, "get", "ksvc,pods"}, {"-n", s.own, "logs", "-l", "serving.knative.dev/service=liveroute", "-c", "user-container", "--tail=15"},
		{"-n", s.edge, "get", "pods"}, {"-n", s.edge, "logs", "-l", "app.kubernetes.io/name=traefik", "--tail=5"},
	} {
		out, err := s.try(programs.Kubectl, "", args...)
		s.Logf("kubectl %s (%v):\n%s", strings.Join(args, " "), err, out)
	}
}

func (s *site) try(p programs.Program, input string, args ...string) (string, error) {
	path, err := programs.FromEnvironment().Path(s.ctx, p)
	if err != nil {
		return "", err
	}
	cmd := exec.CommandContext(s.ctx, path, args...)
	cmd.Dir, cmd.Stdin = stack.Root(), strings.NewReader(input)
	out, err := stack.Output(cmd)
	if err != nil {
		err = fmt.Errorf("%w\n%s", err, out)
	}
	return out, err
}

func (s *site) kubectl(args ...string) string {
	s.Helper()
	return must(s.try(programs.Kubectl, "", args...))(s)
}

func (s *site) helm(args ...string) string {
	s.Helper()
	return must(s.try(programs.Helm, "", append(args, "-n", s.own)...))(s)
}

func (s *site) make(args ...string) {
	s.Helper()
	must(stack.Output(exec.CommandContext(s.ctx, "make", append([]string{"-C", stack.Root()}, args...)...)))(s)
}

func (s *site) get(namespace, object, jsonPath string) string {
	s.Helper()
	return s.kubectl("-n", namespace, "get", object, "-o", "jsonpath="+jsonPath)
}

func (s *site) apply(namespace, format string, args ...any) {
	s.Helper()
	must(s.try(programs.Kubectl, "---\n"+fmt.Sprintf(format, args...), "-n", namespace, "apply", "-f", "-"))(s)
}

// cli runs the command line with nothing but a kubeconfig.
func (s *site) cli(args ...string) (string, error) {
	cmd := exec.CommandContext(s.ctx, filepath.Join(s.dir, "liveroute"), args...)
	cmd.Env = append(os.Environ(), "LIVEROUTE_URL=", "LIVEROUTE_TOKEN=")
	return stack.Output(cmd)
}

// awaitZero waits until each pod of the given Knative Services is gone, or is being deleted and so gets no requests.
func (s *site) awaitZero(services string) {
	s.Helper()
	s.eventually(func() error { return s.isAtZero(services) })
}

func (s *site) isAtZero(services string) error {
	running := s.kubectl("-n", s.own, "get", "pods", "-l", "serving.knative.dev/service in ("+services+")", "-o",
		"go-template={{range .items}}{{if not .metadata.deletionTimestamp}}{{.metadata.name}} {{end}}{{end}}")
	return is("pods that still run", running, "")
}

func (s *site) eventually(check func() error) {
	s.Helper()
	s.ok(stack.Poll(s.ctx, patience, check))
}

func (s *site) ok(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

func must[T any](value T, err error) func(testing.TB) T {
	return func(t testing.TB) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return value
	}
}

func is[T comparable](what string, got, want T) error {
	if got != want {
		return fmt.Errorf("%s: got %v, want %v", what, got, want)
	}
	return nil
}

func has(text, word string) error {
	if !strings.Contains(text, word) {
		return fmt.Errorf("%q is missing from:\n%s", word, text)
	}
	return nil
}
