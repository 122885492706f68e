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
	// lobbySize bounds the weight of the headers on connections whose request is not being served.
	lobbySize = 6 << 20
	// idleWeight is what a connection counts for before it has sent anything.
	idleWeight = 2 << 10
	// lineWeight is what each line of a header takes besides its text.
	lineWeight = 128
)

// lobby bounds the memory of the connections that wait: for their next request, for the rest of
// its header, or to be rid of a body that nobody read. No credential is needed to be there. When
// it is full, a connection that has sent much is closed, or else the oldest, so a real request still gets in.
type lobby struct {
	net.Listener

	mu      sync.Mutex
	waiting map[*guest]struct{}
	weight  int
	serial  int
}

type guest struct {
	*net.TCPConn
	lobby          *lobby
	weight, serial int
	// pastHeader is set once what it sends is a body, which takes no memory here.
	pastHeader bool
}

type guestKey struct{}

// Serve is server.Serve for a TCP listener, with bounds on what connections can take before they show a credential.
func Serve(server *http.Server, listener net.Listener) error {
	l, handler := &lobby{Listener: listener, waiting: map[*guest]struct{}{}}, server.Handler
	server.MaxHeaderBytes = maxHeader
	server.ConnContext = func(ctx context.Context, conn net.Conn) context.Context {
		return context.WithValue(ctx, guestKey{}, conn)
	}
	server.ConnState = func(conn net.Conn, state http.ConnState) {
		if g := conn.(*guest); state == http.StateIdle {
			l.leave(g)
			g.pastHeader = false // nothing reads now
			l.enter(g, idleWeight)
		} else if state == http.StateClosed {
			l.leave(g)
		}
	}
	server.Handler = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		g := r.Context().Value(guestKey{}).(*guest)
		defer l.enter(g, l.leave(g))
		handler.ServeHTTP(w, r)
	})
	return server.Serve(l)
}

func (l *lobby) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	g := &guest{TCPConn: conn.(*net.TCPConn), lobby: l}
	l.enter(g, idleWeight)
	return g, nil
}

func (g *guest) Read(p []byte) (int, error) {
	n, err := g.TCPConn.Read(p)
	header, _, ended := bytes.Cut(p[:n], []byte("\r\n\r\n"))
	weight, l := len(header)+lineWeight*bytes.Count(header, []byte("\n")), g.lobby
	l.mu.Lock()
	defer l.mu.Unlock()
	if _, waits := l.waiting[g]; waits && !g.pastHeader {
		l.weigh(g, weight)
	}
	g.pastHeader = g.pastHeader || (ended && len(header) > 0)
	return n, err
}

func (l *lobby) enter(g *guest, weight int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.serial++
	l.waiting[g], g.weight, g.serial = struct{}{}, 0, l.serial
	l.weigh(g, weight)
}

func (l *lobby) leave(g *guest) (weight int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if _, waits := l.waiting[g]; waits {
		l.remove(g)
	}
	return g.weight
}

func (l *lobby) remove(g *guest) {
	delete(l.waiting, g)
	l.weight -= g.weight
}

func (l *lobby) weigh(g *guest, more int) {
	g.weight, l.weight = g.weight+more, l.weight+more
	for l.weight > lobbySize {
		worst := l.heaviest()
		l.remove(worst)
		_ = worst.Close()
	}
}

// heaviest returns the one that has waited longest among those of about the greatest weight.
func (l *lobby) heaviest() (worst *guest) {
	const about = 32 << 10
	for g := range l.waiting {
		if worst == nil || g.weight/about > worst.weight/about || (g.weight/about == worst.weight/about && g.serial < worst.serial) {
			worst = g
		}
	}
	return worst
}
