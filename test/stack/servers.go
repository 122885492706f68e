package stack

import (
	"io"
	"net"
	"net/http"
	"slices"
	"sync"
	"syscall"
	"time"

	"github.com/cloudevents/sdk-go/v2/event"

	"github.com/liveroute/liveroute/events"
)

// Server is an HTTP server in this process.
type Server struct {
	*http.Server
	Address  string
	listener net.Listener
}

// Close frees the address at once, which http.Server does only once it has begun to serve.
func (s *Server) Close() error {
	err := s.Server.Close()
	_ = s.listener.Close()
	// A child that is being started holds a copy of the socket until it runs its program.
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	return err
}

// URL returns the server's address as a target.
func (s *Server) URL() string { return "http://" + s.Address }

// Serve starts a server for HTTP/1 and h2c.
func Serve(address string, handler http.Handler) (*Server, error) {
	listener, err := Listen(address)
	if err != nil {
		return nil, err
	}
	s := &Server{&http.Server{Handler: handler, ReadHeaderTimeout: time.Minute, Protocols: new(http.Protocols)}, listener.Addr().String(), listener}
	s.Protocols.SetHTTP1(true)
	s.Protocols.SetUnencryptedHTTP2(true)
	go func() { _ = s.Serve(listener) }()
	return s, nil
}

// Forward passes each connection on to an address, until the listener is closed.
func Forward(listener net.Listener, to string) {
	for {
		in, err := listener.Accept()
		if err != nil {
			return
		}
		go func() {
			defer func() { _ = in.Close() }()
			out, err := net.DialTimeout("tcp", to, 5*time.Second) //nolint:noctx // it ends with its connection
			if err != nil {
				return
			}
			defer func() { _ = out.Close() }()
			go func() {
				_, _ = io.Copy(out, in)
				_ = out.(*net.TCPConn).CloseWrite()
			}()
			_, _ = io.Copy(in, out)
		}()
	}
}

// Sink is a handler that keeps the events it is sent.
type Sink struct {
	mu     sync.Mutex
	events []event.Event
}

func (s *Sink) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	e, err := events.Read(r.Header, body)
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.events = append(s.events, *e)
	w.WriteHeader(http.StatusAccepted)
}

// Events returns the events so far, of the given types or else of all.
func (s *Sink) Events(types ...string) []event.Event {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(s.events), func(e event.Event) bool { return len(types) > 0 && !slices.Contains(types, e.Type()) })
}
