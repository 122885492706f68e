package e2e

import (
	"io"
	"log"
	"net/http"
	"net/http/httputil"
	"net/url"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"k8s.io/client-go/rest"
)

// tamper handles a request to the API server in its place. forward passes the request on.
type tamper func(w http.ResponseWriter, r *http.Request, forward http.Handler)

// apiProxy stands between a program and the real API server, to watch and disturb its calls.
type apiProxy struct {
	t          *testing.T
	kubeconfig string
	tamper     atomic.Pointer[tamper]

	mu    sync.Mutex
	calls []*http.Request
}

func reverseProxy(target string) *httputil.ReverseProxy {
	u, _ := url.Parse(target)
	return &httputil.ReverseProxy{Rewrite: func(r *httputil.ProxyRequest) { r.SetURL(u) }, FlushInterval: -1, ErrorLog: log.New(io.Discard, "", 0)}
}

// newAPIProxy returns a proxy through which a program has the rights of a token.
func (e *env) newAPIProxy(token string) *apiProxy {
	config := rest.CopyConfig(e.cluster.Config)
	config.BearerToken = token
	forward := reverseProxy(config.Host)
	forward.Transport = must(rest.TransportFor(config))(e)
	p := &apiProxy{t: e.T}
	server := e.serve("127.0.0.1:0", func(w http.ResponseWriter, r *http.Request) {
		p.mu.Lock()
		p.calls = append(p.calls, &http.Request{Method: r.Method, URL: r.URL})
		p.mu.Unlock()
		if tamper := p.tamper.Load(); tamper != nil && *tamper != nil {
			(*tamper)(w, r, forward)
		} else {
			forward.ServeHTTP(w, r)
		}
	})
	p.kubeconfig = must(e.cluster.WriteKubeconfig(server.URL(), "", e.ns))(e)
	return p
}

// proxied starts an instance whose calls to the API server pass a proxy.
func (e *env) proxied(overrides vars) (*function, *apiProxy) {
	p := e.newAPIProxy(e.account)
	all := vars{"KUBECONFIG": p.kubeconfig}
	for name, value := range overrides {
		all[name] = value
	}
	return e.startFunction(all), p
}

func (p *apiProxy) set(t tamper) { p.tamper.Store(&t) }

// take returns the calls since the last time.
func (p *apiProxy) take() []*http.Request {
	p.mu.Lock()
	defer p.mu.Unlock()
	calls := p.calls
	p.calls = nil
	return calls
}

func isWrite(r *http.Request) bool { return r.Method != http.MethodGet }

func countWrites(calls []*http.Request) (n int) {
	for _, r := range calls {
		if isWrite(r) {
			n++
		}
	}
	return n
}

// hold stops the first call that matches. reached is closed once it has come, and release lets it go on.
func (p *apiProxy) hold(matches func(*http.Request) bool) (reached <-chan struct{}, release func()) {
	arrived, released := make(chan struct{}), make(chan struct{})
	var taken atomic.Bool
	deadline := time.AfterFunc(time.Minute, func() {
		if taken.CompareAndSwap(false, true) {
			p.t.Error("the call that was to be held never came")
			close(arrived)
		}
	})
	p.t.Cleanup(func() { deadline.Stop() })
	p.set(func(w http.ResponseWriter, r *http.Request, forward http.Handler) {
		if matches(r) && taken.CompareAndSwap(false, true) {
			close(arrived)
			select {
			case <-released:
			case <-r.Context().Done():
				return
			}
		}
		forward.ServeHTTP(w, r)
	})
	return arrived, sync.OnceFunc(func() { close(released) })
}

// inBackground starts a call, and returns the function that waits for its answer.
func inBackground(call func() response) func() response {
	answer := make(chan response, 1)
	go func() { answer <- call() }()
	return sync.OnceValue(func() response { return <-answer })
}
