package acceptance

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/liveroute/liveroute/events/route"
	"github.com/liveroute/liveroute/function/client"
	"github.com/liveroute/liveroute/test/programs"
)

// onOwnNode is set under `make test-cluster`, where the cluster is known.
var onOwnNode = os.Getenv("LIVEROUTE_NODE") != ""

func TestAcceptance(t *testing.T) {
	s := newSite(t)
	for _, step := range []struct {
		name string
		run  func(*site)
	}{
		{"a first add from zero replicas", addFromZero},
		{"the command line needs only a kubeconfig", commandLine},
		{"helm test", func(s *site) { s.ok(has(s.helm("test", "liveroute", "--logs"), "class default, 2 replicas")) }},
		{"a user's pod reaches neither Traefik's API nor the function", isolation},
		{"a route ends with its pod while the function sleeps", routeEndsWithPod},
		{"the function cannot change a pod's image", imageStays},
		{"the CronJob's sweep", cronJob},
		{"a rolling restart of Traefik loses nothing", restartTraefik},
		{"an upgrade loses nothing", upgrade},
		{"a token rotates without a restart, and stays revoked after a rollback", rotateToken},
		{"events go through the Broker", throughTheBroker},
		{"uninstalling leaves routes serving", uninstall},
	} {
		if s.ctx.Err() == nil {
			t.Run(step.name, func(t *testing.T) { step.run(s.in(t)) })
		}
	}
	s.ok(context.Cause(s.ctx))
}

func addFromZero(s *site) {
	s.awaitZero("liveroute")
	start := time.Now()
	s.ok(s.add("/first", s.hub))
	s.Logf("from zero to the first page in %s", time.Since(start).Round(time.Millisecond))
	s.awaitZero("liveroute")
	s.ok(s.serves("/first", s.hub))
}

// kubeconfigOf returns the flag for a kubeconfig in which the user is a new ServiceAccount.
func (s *site) kubeconfigOf(account string) string {
	s.kubectl("-n", s.users, "create", "serviceaccount", account)
	return s.kubeconfigAs(s.users, account)
}

func (s *site) kubeconfigAs(namespace, account string) string {
	config := must(clientcmd.Load([]byte(s.kubectl("config", "view", "--minify", "--flatten"))))(s)
	config.AuthInfos = map[string]*clientcmdapi.AuthInfo{account: {Token: s.kubectl("-n", namespace, "create", "token", account)}}
	current := config.Contexts[config.CurrentContext]
	current.AuthInfo, current.Namespace = account, s.own
	path := filepath.Join(s.dir, account)
	s.ok(os.WriteFile(path, must(clientcmd.Write(*config))(s), 0o600))
	return "--kubeconfig=" + path
}

func commandLine(s *site) {
	operator := s.kubeconfigOf("operator")
	s.awaitZero("liveroute")
	s.ok(has(must(s.cli("add", "/by-hand", "pod/hub:8080", operator))(s), "ready"))
	s.ok(s.serves("/by-hand", s.hub))
	s.eventually(func() error { // with the shipped values, the chart's defaults keep activity
		listing, err := s.api.List(s.ctx, route.Ref{Path: "/by-hand"})
		return errors.Join(err, is("it has activity", len(listing.Routes) == 1 && !listing.Routes[0].Status.LastActivity.IsZero(), true))
	})
	if listing, err := s.cli("list"); onOwnNode { // another cluster may have more functions
		s.ok(errors.Join(err, has(listing, "/by-hand")))
	}
	_, err := s.cli("list", s.kubeconfigOf("stranger"))
	s.ok(has(fmt.Sprint(err), "Forbidden: you may not"))
}

func isolation(s *site) {
	for ip := range strings.FieldsSeq(s.get(s.edge, "pods", "{.items[*].status.podIP}")) {
		s.ok(has(s.fetch("http://"+net.JoinHostPort(ip, "8000")), "404 page not found"))
		if answer := s.fetch("http://" + net.JoinHostPort(ip, "8080") + "/api/version"); !strings.HasPrefix(answer, fmt.Sprint(unreachable)) {
			s.Fatalf("Traefik's API answered %s; does the cluster's network enforce NetworkPolicies?", answer)
		}
	}
	s.ok(has(s.fetch(s.functionURL()+"/v1/routes"), "401 "))
	s.ok(has(s.hub.call(s.ctx, http.MethodPost, s.functionURL()+"/v1/routes", `{"target": "pod/hub:8080"}`), "401 "))
	// Nor does the token of the user's own ServiceAccount count.
	token := s.kubectl("-n", s.users, "create", "token", "default", "--audience=liveroute")
	if answer := s.hub.call(s.ctx, http.MethodGet, s.functionURL()+"/v1/routes", "", "Authorization", "Bearer "+token); answer[:3] != "401" && answer[:3] != "403" {
		s.Errorf("a user's token got %s", answer)
	}
}

func cronJob(s *site) {
	id := must(s.api.Add(s.ctx, s.hub.route("/damaged")))(s).ID
	for name := range strings.FieldsSeq(s.kubectl("-n", s.users, "get", "services", "-o", "name")) {
		if strings.Contains(name, id) {
			s.kubectl("-n", s.users, "delete", name)
		}
	}
	s.eventually(func() error { return is("the damaged route serves", s.serves("/damaged", s.hub) == nil, false) })
	s.kubectl("-n", s.own, "create", "job", "sweep", "--from=cronjob/liveroute-sweep")
	s.kubectl("-n", s.own, "wait", "--for=condition=Complete", "job/sweep", "--timeout="+patience.String())
	s.ok(s.serves("/damaged", s.hub))
	s.ok(is("the Job's image", s.get(s.own, "job/sweep", "{.spec.template.spec.containers[*].image}"), *registry+"/liveroute:"+s.tag("1")))
}

// underLoad runs a change while one client adds routes and asks for each at once, and another asks for an old one.
func (s *site) underLoad(name string, change func()) {
	s.ok(s.add("/steady", s.hub))
	ctx, stop := context.WithTimeout(s.ctx, 2*patience)
	var streams sync.WaitGroup
	stream := func(what string, every time.Duration, one func(int) error) {
		streams.Go(func() {
			var lost []error
			n := 0
			for tick := time.Tick(every); ctx.Err() == nil && n < 20000; n++ {
				if err := one(n); err != nil {
					lost = append(lost, err)
				}
				<-tick
			}
			if s.Logf("%d of %d %s lost", len(lost), n, what); len(lost) > 0 || n < 5 {
				s.Error(errors.Join(lost[:min(len(lost), 5)]...))
			}
		})
	}
	stream("requests", 20*time.Millisecond, func(int) error { return s.serves("/steady", s.hub) })
	stream("adds", 200*time.Millisecond, func(n int) error { return s.add(fmt.Sprint("/", name, "/", n), s.hub) })
	defer streams.Wait()
	defer stop()
	change()
}

func restartTraefik(s *site) {
	old := strings.Fields(s.kubectl("-n", s.edge, "get", "pods", "-o", "name"))
	s.underLoad("restart", func() {
		s.kubectl("-n", s.edge, "rollout", "restart", "deployment/traefik")
		s.awaitTraefik()
		s.kubectl(append([]string{"-n", s.edge, "wait", "--for=delete", "--timeout=" + patience.String()}, old...)...)
	})
}

func upgrade(s *site) {
	next := s.pushFunction("2")
	old := s.get(s.own, "ksvc/liveroute", "{.status.latestReadyRevisionName}")
	s.underLoad("upgrade", func() {
		s.helm("upgrade", "liveroute", "config/chart", "--reuse-values", "--set", next, "--wait")
		s.kubectl("-n", s.own, "wait", "--for=jsonpath={.spec.replicas}=0", "deployment/"+old+"-deployment", "--timeout="+patience.String())
	})
	s.ok(is("the old revision still gets requests", s.get(s.own, "ksvc/liveroute", "{.status.traffic[*].revisionName}") == old, false))
	s.ok(is("the token was kept", s.secret("token") == s.token, true))
	s.kubectl("-n", s.own, "wait", "--for=condition=Complete", "jobs", "--all", "--timeout="+patience.String())
	s.ok(has(s.get(s.own, "jobs", "{.items[*].spec.template.spec.containers[*].image}"), s.tag("2")))
}

// rotateToken rolls the upgrade before it back.
func rotateToken(s *site) {
	status := func(token string) string {
		return s.hub.call(s.ctx, http.MethodGet, s.functionURL()+"/v1/routes?path=/none", "", "Authorization", "Bearer "+token)[:3]
	}
	set := func(key, value string) {
		s.kubectl("-n", s.own, "patch", "secret", "liveroute", "-p", fmt.Sprintf(`{"stringData": {%q: %q}}`, key, value))
	}
	instances := func() string {
		return s.kubectl("-n", s.own, "get", "pods", "-l", "serving.knative.dev/service=liveroute", "-o", "name")
	}
	s.ok(is("the old token's answer", status(s.token), "200"))
	running, next, start := instances(), rand.Text(), time.Now()
	set("token", next+","+s.token)
	s.eventually(func() error { return is("the new token's answer", status(next), "200") })
	s.Logf("the new token was valid after %s", time.Since(start).Round(time.Second))
	s.ok(is("the old token's answer", status(s.token), "200"))
	for instance := range strings.FieldsSeq(instances()) {
		s.ok(has(running, instance))
	}

	set("token", next)
	s.helm("rollback", "liveroute", "1")
	s.ok(is("the token is the new one", s.secret("token") == next, true))
	for _, revision := range []string{"1", "2", "3"} {
		manifest := s.helm("get", "manifest", "liveroute", "--revision", revision)
		s.ok(is("a token is in the manifest", strings.Contains(manifest, "kind: Secret") || strings.Contains(manifest, s.token), false))
	}
	s.eventually(func() error {
		return errors.Join(is("the old token's answer", status(s.token), "401"), is("the new one's", status(next), "200"))
	})
	*s.api = *must(client.New(s.functionURL(), next, client.WithHTTPClient(s.hub.client), client.WithRetries(0)))(s)
}

func uninstall(s *site) {
	s.ok(s.add("/kept", s.hub))
	s.helm("uninstall", "liveroute", "--wait")
	s.awaitZero("liveroute")
	s.eventually(func() error {
		revisions, err := s.try(programs.Kubectl, "", "-n", s.own, "get", "revisions.serving.knative.dev", "-o", "name")
		return errors.Join(err, is("revisions that the collector has yet to take", revisions, ""))
	})
	s.ok(s.serves("/kept", s.hub))
}
