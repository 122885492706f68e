package stack

import (
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
	"math/big"
	"net"
	"time"

	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/util/keyutil"
)

// NodeName is the node that pods are bound to. An unbound pod gets no EndpointSlice.
const NodeName = "node"

// TraefikResource returns one of Traefik's kinds by its plural.
func TraefikResource(plural string) schema.GroupVersionResource {
	return schema.GroupVersionResource{Group: "traefik.io", Version: "v1alpha1", Resource: plural}
}

// CreateNamespace creates a namespace with a default certificate for a Traefik
// that watches it. Without one, Traefik makes an RSA key at every change.
func (c *Cluster) CreateNamespace(ctx context.Context, name string) error {
	certificate, key, err := Certificate("default.example")
	if err != nil {
		return err
	}
	if _, err := c.Client.CoreV1().Namespaces().Create(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name}}, metav1.CreateOptions{}); err != nil {
		return err
	}
	secret := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Name: "default-certificate"}, Data: map[string][]byte{"tls.crt": certificate, "tls.key": key}}
	if _, err := c.Client.CoreV1().Secrets(name).Create(ctx, secret, metav1.CreateOptions{}); err != nil || !c.HasTraefikCRDs() {
		return err
	}
	_, err = c.Dynamic.Resource(TraefikResource("tlsstores")).Namespace(name).Create(ctx, &unstructured.Unstructured{Object: map[string]any{
		"apiVersion": "traefik.io/v1alpha1", "kind": "TLSStore", "metadata": map[string]any{"name": "default"},
		"spec": map[string]any{"defaultCertificate": map[string]any{"secretName": secret.Name}},
	}}, metav1.CreateOptions{})
	return err
}

// Certificate returns a certificate that is its own authority, and its key, in PEM.
func Certificate(hosts ...string) (certificate, key []byte, err error) {
	private, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, nil, err
	}
	template := &x509.Certificate{
		SerialNumber: big.NewInt(time.Now().UnixNano()), NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().AddDate(0, 1, 0),
		IsCA: true, BasicConstraintsValid: true, KeyUsage: x509.KeyUsageDigitalSignature | x509.KeyUsageCertSign,
	}
	template.Subject.CommonName = hosts[0][:min(len(hosts[0]), 64)]
	for _, host := range hosts {
		if ip := net.ParseIP(host); ip != nil {
			template.IPAddresses = append(template.IPAddresses, ip)
		} else {
			template.DNSNames = append(template.DNSNames, host)
		}
	}
	der, err := x509.CreateCertificate(rand.Reader, template, template, &private.PublicKey, private)
	if err != nil {
		return nil, nil, err
	}
	key, err = keyutil.MarshalPrivateKeyToPEM(private)
	return pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der}), key, err
}

// CreatePod creates a running, ready pod with the given addresses, as a kubelet would report it.
func (c *Cluster) CreatePod(ctx context.Context, namespace, name string, labels map[string]string, ips ...string) (*corev1.Pod, error) {
	pod, err := c.Client.CoreV1().Pods(namespace).Create(ctx, &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Name: name, Labels: labels},
		Spec:       corev1.PodSpec{NodeName: NodeName, TerminationGracePeriodSeconds: new(int64), Containers: []corev1.Container{{Name: "main", Image: "none"}}},
	}, metav1.CreateOptions{})
	if err != nil {
		return nil, err
	}
	return c.MarkRunning(ctx, pod, ips...)
}

// MarkRunning reports a pod as running and ready at the given addresses.
func (c *Cluster) MarkRunning(ctx context.Context, pod *corev1.Pod, ips ...string) (*corev1.Pod, error) {
	pod.ResourceVersion = ""
	pod.Status.Phase, pod.Status.PodIP, pod.Status.PodIPs = corev1.PodRunning, ips[0], nil
	pod.Status.Conditions = []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionTrue, LastTransitionTime: metav1.Now()}}
	for _, ip := range ips {
		pod.Status.PodIPs = append(pod.Status.PodIPs, corev1.PodIP{IP: ip})
	}
	return c.Client.CoreV1().Pods(pod.Namespace).UpdateStatus(ctx, pod, metav1.UpdateOptions{})
}

// Token returns a ServiceAccount's token, for the API server unless audiences are given.
func (c *Cluster) Token(ctx context.Context, namespace, account string, audiences ...string) (string, error) {
	day := int64(24 * 60 * 60)
	request := &authenticationv1.TokenRequest{Spec: authenticationv1.TokenRequestSpec{Audiences: audiences, ExpirationSeconds: &day}}
	request, err := c.Client.CoreV1().ServiceAccounts(namespace).CreateToken(ctx, account, request, metav1.CreateOptions{})
	return request.Status.Token, err
}
