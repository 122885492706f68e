// Package function wires liveroute together, in the shape that Knative's Go
// function runtime expects.
package function

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"sync"

	"github.com/KimMachineGun/automemlimit/memlimit"
	"github.com/go-logr/logr"
	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"
	"k8s.io/klog/v2"

	"github.com/liveroute/liveroute/function/internal/settings"
	"github.com/liveroute/liveroute/kube"
)

// Function serves every front door. Its methods may be called concurrently,
// and Handle before Start has returned.
type Function struct {
	once    sync.Once
	started chan struct{} // closed once the two below are set
	handler http.Handler
	err     error
}

// New returns a function that is yet to be started.
func New() *Function { return &Function{started: make(chan struct{})} }

// Start reads the settings from env. It makes no network call.
func (f *Function) Start(_ context.Context, env map[string]string) error {
	f.once.Do(func() {
		defer close(f.started)
		f.handler, f.err = start(env)
	})
	return f.err
}

func start(env map[string]string) (http.Handler, error) {
	client, namespace, err := kube.Connect(env["KUBECONFIG"])
	s, settingsErr := settings.Load(env, namespace)
	if err = errors.Join(settingsErr, err); err != nil {
		return nil, fmt.Errorf("cannot start: %w", err)
	}
	// By itself, Go lets garbage grow as large as what is in use. Without a container's limit, this sets none.
	_, _ = memlimit.Set(memlimit.WithRatio(0.5))
	// client-go would add lines of its own, in another format, about errors that it also returns.
	klog.SetLogger(logr.Discard())
	log := NewLogger()
	for _, warning := range s.Warnings {
		log.Warn(warning)
	}
	return newMux(client, s, log), nil
}

// NewLogger returns the logger that writes one JSON object a line to standard error.
func NewLogger() *zap.Logger {
	config := zap.NewProductionEncoderConfig()
	config.EncodeTime = zapcore.RFC3339NanoTimeEncoder
	return zap.New(zapcore.NewCore(zapcore.NewJSONEncoder(config), zapcore.Lock(os.Stderr), zap.InfoLevel))
}

// Handle serves a request. One that arrives before Start has returned waits for it.
func (f *Function) Handle(w http.ResponseWriter, r *http.Request) {
	select {
	case <-f.started:
	case <-r.Context().Done():
	}
	if ready, _ := f.Ready(r.Context()); !ready {
		w.Header().Set("Retry-After", "1")
		http.Error(w, "liveroute has not started; see its log", http.StatusServiceUnavailable)
		return
	}
	f.handler.ServeHTTP(w, r)
}

// Ready reports whether Start has succeeded. It makes no network call.
func (f *Function) Ready(context.Context) (bool, error) {
	select {
	case <-f.started:
		return f.err == nil, nil
	default:
		return false, nil
	}
}

// Alive is always true: the function holds no state that a restart would mend.
func (f *Function) Alive(context.Context) (bool, error) { return true, nil }

// Stop has nothing to do, since no work outlasts its request.
func (f *Function) Stop(context.Context) error { return nil }
