package serving

import (
	"archive/tar"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/liveroute/liveroute/test/stack"
)

// image is an unpacked image.
type image struct {
	root   string
	config v1.Config
}

// AddImage unpacks an image for pods to run. Only a name under ko.local/ spares Serving a registry.
func (k *Kubelet) AddImage(name string, img v1.Image) error {
	config, err := img.ConfigFile()
	if err != nil {
		return err
	}
	root, err := os.MkdirTemp(stack.Dir(), "image-")
	if err != nil {
		return err
	}
	k.mu.Lock()
	k.images[name] = image{root, config.Config}
	k.mu.Unlock()
	for files := tar.NewReader(mutate.Extract(img)); ; {
		header, err := files.Next()
		if errors.Is(err, io.EOF) {
			return os.Chmod(root, 0o755)
		}
		if err != nil {
			return err
		}
		if content, _ := io.ReadAll(files); header.Typeflag == tar.TypeReg {
			if err := write(filepath.Join(root, header.Name), content, header.FileInfo().Mode()); err != nil {
				return err
			}
		}
	}
}

func write(path string, content []byte, mode os.FileMode) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	// Another pod of the image may be reading the file.
	aside, err := os.CreateTemp(filepath.Dir(path), ".new-")
	if err != nil {
		return err
	}
	_, err = aside.Write(content)
	return errors.Join(err, aside.Chmod(mode), aside.Close(), os.Rename(aside.Name(), path))
}

// command runs an image in its own root, with the pod's ServiceAccount mounted.
func (k *Kubelet) command(ctx context.Context, pod *corev1.Pod, name string) (*exec.Cmd, error) {
	k.mu.Lock()
	img, ok := k.images[name]
	k.mu.Unlock()
	if !ok {
		return nil, fmt.Errorf("no image %s", name)
	}
	token, err := k.cluster.Token(ctx, pod.Namespace, pod.Spec.ServiceAccountName)
	for name, content := range map[string]string{"token": token, "namespace": pod.Namespace, "ca.crt": string(k.cluster.Config.CAData)} {
		err = errors.Join(err, write(filepath.Join(img.root, "var/run/secrets/kubernetes.io/serviceaccount", name), []byte(content), 0o644))
	}
	args := append(append([]string{}, img.config.Entrypoint...), img.config.Cmd...)
	cmd := &exec.Cmd{Path: args[0], Args: args, Dir: "/", SysProcAttr: &syscall.SysProcAttr{Chroot: img.root}}
	// As the image's user, the root is read-only too. A user namespace has only one user to be.
	if users, _ := os.ReadFile("/proc/self/uid_map"); strings.Contains(string(users), "4294967295") {
		user, _, _ := strings.Cut(img.config.User, ":")
		id, _ := strconv.Atoi(user)
		cmd.SysProcAttr.Credential = &syscall.Credential{Uid: uint32(id), Gid: uint32(id)}
	}
	return cmd, err
}

func (k *Kubelet) environment(ctx context.Context, pod *corev1.Pod, container corev1.Container, ip string) ([]string, error) {
	host, port, _ := net.SplitHostPort(k.cluster.Address)
	env := []string{"KUBERNETES_SERVICE_HOST=" + host, "KUBERNETES_SERVICE_PORT=" + port}
	fields := map[string]string{"metadata.name": pod.Name, "metadata.namespace": pod.Namespace, "status.podIP": ip, "status.hostIP": ip}
	for _, v := range container.Env {
		switch from := v.ValueFrom; {
		case from == nil:
		case from.FieldRef != nil:
			v.Value = fields[from.FieldRef.FieldPath]
		case from.SecretKeyRef != nil:
			secret, err := k.cluster.Client.CoreV1().Secrets(pod.Namespace).Get(ctx, from.SecretKeyRef.Name, metav1.GetOptions{})
			if err != nil || secret.Data[from.SecretKeyRef.Key] == nil {
				return nil, errors.Join(fmt.Errorf("no Secret has the key for %s", v.Name), err)
			}
			v.Value = string(secret.Data[from.SecretKeyRef.Key])
		}
		env = append(env, v.Name+"="+v.Value)
	}
	return env, nil
}
