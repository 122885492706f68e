package web

import (
	"bytes"
	"context"
	"net"
	"net/http"
	"sync"
)

const (
	// maxHeader bounds a request's header. It leaves a CloudEvent all of the 64 KiB that it may count on.
	maxHeader = 64 << 10
	// mostPending bounds the weight of the headers on connections whose request is not being served.
	mostPending = 6 << 20
	// idleWeight is what a connection counts for before it has sent anything.
	idleWeight = 2 << 10
	// lineWeight is what each line of a header takes besides its text.
	lineWeight = 128
)

// limitListener bounds the memory of the connections that wait: for their next request, for the rest of
// its header, or to be rid of a body that nobody read. No credential is needed to be there. When
// it is full, a connection that has sent much is closed, or else the oldest, so a real request still gets in.
type limitListener struct {
	net.Listener

	mu      sync.Mutex
	waiting map[*pendingConn]struct{}
	weight  int
	serial  int
}

type pendingConn struct {
	*net.TCPConn
	listener       *limitListener
	weight, serial int
	// pastHeader is set once what it sends is a body, which takes no memory here.
	pastHeader bool
}

type connKey struct{}

// Serve is server.Serve for a TCP listener, with bounds on what connections can take before they show a credential.
func Serve(server *http.Server, listener net.Listener) error {
	l, handler := &limitListener{Listener: listener, waiting: map[*pendingConn]struct{}{}}, server.Handler
	server.MaxHeaderBytes = maxHeader
	server.ConnContext = func(ctx context.Context, conn net.Conn) context.Context {
		return context.WithValue(ctx, connKey{}, conn)
	}
	server.ConnState = func(conn net.Conn, state http.ConnState) {
		if c := conn.(*pendingConn); state == http.StateIdle {
			l.leave(c)
			c.pastHeader = false // nothing reads now
			l.enter(c, idleWeight)
		} else if state == http.StateClosed {
			l.leave(c)
		}
	}
	server.Handler = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		c := r.Context().Value(connKey{}).(*pendingConn)
		defer l.enter(c, l.leave(c))
		handler.ServeHTTP(w, r)
	})
	return server.Serve(l)
}

func (l *limitListener) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	c := &pendingConn{TCPConn: conn.(*net.TCPConn), listener: l}
	l.enter(c, idleWeight)
	return c, nil
}

func (c *pendingConn) Read(p []byte) (int, error) {
	n, err := c.TCPConn.Read(p)
	header, _, ended := bytes.Cut(p[:n], []byte("\r\n\r\n"))
	weight, l := len(header)+lineWeight*bytes.Count(header, []byte("\n")), c.listener
	l.mu.Lock()
	defer l.mu.Unlock()
	if _, waits := l.waiting[c]; waits && !c.pastHeader {
		l.weigh(c, weight)
	}
	c.pastHeader = c.pastHeader || (ended && len(header) > 0)
	return n, err
}

func (l *limitListener) enter(c *pendingConn, weight int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.serial++
	l.waiting[c], c.weight, c.serial = struct{}{}, 0, l.serial
	l.weigh(c, weight)
}

func (l *limitListener) leave(c *pendingConn) (weight int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if _, waits := l.waiting[c]; waits {
		l.remove(c)
	}
	return c.weight
}

func (l *limitListener) remove(c *pendingConn) {
	delete(l.waiting, c)
	l.weight -= c.weight
}

func (l *limitListener) weigh(c *pendingConn, more int) {
	c.weight, l.weight = c.weight+more, l.weight+more
	for l.weight > mostPending {
		worst := l.heaviest()
		l.remove(worst)
		_ = worst.Close()
	}
}

// heaviest returns the one that has waited longest among those of about the greatest weight.
func (l *limitListener) heaviest() (worst *pendingConn) {
	const about = 32 << 10
	for c := range l.waiting {
		if worst == nil || c.weight/about > worst.weight/about || (c.weight/about == worst.weight/about && c.serial < worst.serial) {
			worst = c
		}
	}
	return worst
}
