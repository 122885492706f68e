package serving

import (
	"context"
	"errors"
	"net/http"
	"os/exec"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/cache"

	"github.com/liveroute/liveroute/test/sandbox"
	"github.com/liveroute/liveroute/test/stack"
)

// Kubelet runs the pods of Knative revisions as processes, each pod in a network of its own.
type Kubelet struct {
	cluster *stack.Cluster
	stop    func()

	mu      sync.Mutex // guards the rest
	images  map[string]image
	pods    map[types.UID]context.CancelFunc
	started []*stack.Process
	errs    []error
}

func startKubelet(cluster *stack.Cluster) *Kubelet {
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	k := &Kubelet{cluster: cluster, images: map[string]image{}, pods: map[types.UID]context.CancelFunc{}}
	k.stop = func() {
		cancel()
		running.Wait()
	}
	see := func(object any) {
		pod := object.(*corev1.Pod)
		k.mu.Lock()
		defer k.mu.Unlock()
		if k.pods[pod.UID] == nil {
			life, end := context.WithCancel(ctx)
			k.pods[pod.UID] = end
			running.Go(func() { k.run(life, pod) })
		}
		if pod.DeletionTimestamp != nil {
			k.pods[pod.UID]()
		}
	}
	_, informer := cache.NewInformerWithOptions(cache.InformerOptions{
		ListerWatcher: cache.NewFilteredListWatchFromClient(cluster.Client.CoreV1().RESTClient(), "pods", "",
			func(o *metav1.ListOptions) { o.LabelSelector = "serving.knative.dev/revision" }),
		ObjectType: &corev1.Pod{},
		Handler:    cache.ResourceEventHandlerFuncs{AddFunc: see, UpdateFunc: func(_, pod any) { see(pod) }},
	})
	running.Go(func() { informer.RunWithContext(ctx) })
	return k
}

// Started returns the processes of all user containers so far.
func (k *Kubelet) Started() []*stack.Process {
	k.mu.Lock()
	defer k.mu.Unlock()
	return append([]*stack.Process{}, k.started...)
}

// Err returns why pods have failed to start.
func (k *Kubelet) Err() error {
	k.mu.Lock()
	defer k.mu.Unlock()
	return errors.Join(k.errs...)
}

// run keeps a pod's processes until ctx ends, and then finishes its deletion.
func (k *Kubelet) run(ctx context.Context, pod *corev1.Pod) {
	processes, err := k.start(ctx, pod)
	if err != nil && ctx.Err() == nil {
		k.mu.Lock()
		k.errs = append(k.errs, err)
		k.mu.Unlock()
	}
	<-ctx.Done()
	for _, p := range processes {
		p.Kill()
	}
	_ = k.cluster.Client.CoreV1().Pods(pod.Namespace).Delete(context.WithoutCancel(ctx), pod.Name, *metav1.NewDeleteOptions(0))
}

func (k *Kubelet) start(ctx context.Context, pod *corev1.Pod) (processes []*stack.Process, err error) {
	pods := k.cluster.Client.CoreV1().Pods(pod.Namespace)
	binding := &corev1.Binding{ObjectMeta: metav1.ObjectMeta{Name: pod.Name}, Target: corev1.ObjectReference{Name: stack.NodeName}}
	host, err := sandbox.NewHost()
	if err = errors.Join(err, pods.Bind(ctx, binding, metav1.CreateOptions{})); err != nil {
		return nil, err
	}
	for _, container := range pod.Spec.Containers {
		cmd := &exec.Cmd{Path: program("queue"), Args: []string{"queue"}}
		if container.Name != "queue-proxy" {
			if cmd, err = k.command(ctx, pod, container.Image); err != nil {
				return processes, err
			}
		}
		if cmd.Env, err = k.environment(ctx, pod, container, host.IP); err != nil {
			return processes, err
		}
		p, err := stack.StartOn(host, cmd)
		if err != nil {
			return processes, err
		}
		if processes = append(processes, p); container.Name != "queue-proxy" {
			k.mu.Lock()
			k.started = append(k.started, p)
			k.mu.Unlock()
		}
	}
	if err := processes[0].Await(ctx, func() error { return probe(ctx, host.IP) }); err != nil {
		return processes, err
	}
	if pod, err = pods.Get(ctx, pod.Name, metav1.GetOptions{}); err == nil {
		_, err = k.cluster.MarkRunning(ctx, pod, host.IP)
	}
	return processes, err
}

// probe asks queue-proxy, which in turn runs the user container's readiness probe.
func probe(ctx context.Context, ip string) error {
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	req, _ := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+ip+":8012/", nil)
	req.Header.Set("K-Network-Probe", "queue")
	req.Header.Set("User-Agent", "kube-probe/1.34")
	resp, err := (&http.Transport{DisableKeepAlives: true}).RoundTrip(req)
	if err != nil {
		return err
	}
	if _ = resp.Body.Close(); resp.StatusCode != http.StatusOK {
		return errors.New(resp.Status)
	}
	return nil
}
