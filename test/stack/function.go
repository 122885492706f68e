package stack

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Function is a running `liveroute serve`.
type Function struct {
	*Process
	URL string
}

var listening = regexp.MustCompile(`"msg":"listening","address":"([^"]+)"`)

// StartFunction starts the function on loopback, with env as its whole environment.
func StartFunction(ctx context.Context, env map[string]string) (*Function, error) {
	return StartServer(ctx, &exec.Cmd{Path: Binary(), Args: []string{"liveroute", "serve"}}, env)
}

// StartServer is StartFunction for another build of the function.
func StartServer(ctx context.Context, cmd *exec.Cmd, env map[string]string) (*Function, error) {
	cmd.Env = []string{"LISTEN_ADDRESS=127.0.0.1:0", "GORACE=halt_on_error=1 atexit_sleep_ms=0"}
	for name, value := range env {
		cmd.Env = append(cmd.Env, name+"="+value)
	}
	p, err := Start(cmd)
	if err != nil {
		return nil, err
	}
	f := &Function{Process: p}
	return f, p.Await(ctx, func() error {
		match := listening.FindStringSubmatch(p.Log())
		if match == nil {
			return errors.New("it does not listen")
		}
		f.URL = "http://" + match[1]
		return nil
	})
}

// InstallRoles applies the ClusterRoles in files below config/, without their bindings, and the
// policy that narrows them. That then holds for an Account of any namespace.
func (c *Cluster) InstallRoles(ctx context.Context, files ...string) error {
	policy, err := os.ReadFile(filepath.Join(Root(), "config/base/support/pod-label.yaml"))
	if err != nil {
		return err
	}
	documents := []string{strings.Replace(string(policy), ` == "system:serviceaccount:liveroute:liveroute"`, `.endsWith(":liveroute")`, 1)}
	for _, file := range files {
		text, err := os.ReadFile(filepath.Join(Root(), "config", file))
		if err != nil {
			return err
		}
		for document := range strings.SplitSeq(string(text), "\n---\n") {
			if strings.Contains(document, "\nkind: ClusterRole\n") {
				documents = append(documents, document)
			}
		}
	}
	return c.Apply(ctx, documents...)
}

// Account creates a ServiceAccount named liveroute, and returns its token.
func (c *Cluster) Account(ctx context.Context, namespace string) (string, error) {
	account := &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Name: "liveroute"}}
	if _, err := c.Client.CoreV1().ServiceAccounts(namespace).Create(ctx, account, metav1.CreateOptions{}); err != nil {
		return "", err
	}
	return c.Token(ctx, namespace, account.Name)
}

// GrantEverywhere binds a ClusterRole, in all namespaces, to the Account of one.
func (c *Cluster) GrantEverywhere(ctx context.Context, accountNamespace, role string) error {
	_, err := c.Client.RbacV1().ClusterRoleBindings().Create(ctx, &rbacv1.ClusterRoleBinding{
		ObjectMeta: metav1.ObjectMeta{Name: role + "-" + accountNamespace},
		RoleRef:    rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: "ClusterRole", Name: role},
		Subjects:   []rbacv1.Subject{{Kind: rbacv1.ServiceAccountKind, Name: "liveroute", Namespace: accountNamespace}},
	}, metav1.CreateOptions{})
	if apierrors.IsAlreadyExists(err) {
		return nil
	}
	return err
}

// Grant binds ClusterRoles, in a namespace, to the Account of another or the same.
func (c *Cluster) Grant(ctx context.Context, namespace, accountNamespace string, roles ...string) error {
	for _, role := range roles {
		_, err := c.Client.RbacV1().RoleBindings(namespace).Create(ctx, &rbacv1.RoleBinding{
			ObjectMeta: metav1.ObjectMeta{Name: role + "-" + accountNamespace},
			RoleRef:    rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: "ClusterRole", Name: role},
			Subjects:   []rbacv1.Subject{{Kind: rbacv1.ServiceAccountKind, Name: "liveroute", Namespace: accountNamespace}},
		}, metav1.CreateOptions{})
		if err != nil {
			return err
		}
	}
	return nil
}
