package probe

import (
	"context"
	"crypto/sha256"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"syscall"
	"time"
)

// Greeting tells servers apart by how they answer a TLS handshake.
type Greeting string

// HungUp is the greeting of a connection that is closed without a word.
const HungUp Greeting = "hung up"

// Greet begins a TLS handshake for a server name, and waits no longer than limit. protocol, if set, is offered before those of HTTP.
func (p Port) Greet(ctx context.Context, limit time.Duration, serverName, protocol string) (Greeting, error) {
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	conn, err := dial(ctx, p.Address)
	if err != nil {
		return "", err
	}
	defer func() { _ = conn.Close() }()
	config, _ := clientTLS(serverName)
	if config.NextProtos = []string{"h2", "http/1.1"}; protocol != "" {
		config.NextProtos = append([]string{protocol}, config.NextProtos...)
	}
	// The server has shown itself by now, even if it goes on to refuse the client.
	var shown Greeting
	config.VerifyConnection = func(s tls.ConnectionState) error {
		shown = Greeting(fmt.Sprintf("%x %x %s", sha256.Sum256(s.PeerCertificates[0].Raw), s.Version, s.NegotiatedProtocol))
		return nil
	}
	err = tls.Client(conn, config).HandshakeContext(ctx)
	switch {
	case shown != "":
		return shown, nil
	case errors.Is(err, io.EOF) || errors.Is(err, syscall.ECONNRESET):
		return HungUp, nil
	case errors.As(err, new(tls.RecordHeaderError)) || isAlert(err):
		return Greeting(err.Error()), nil
	}
	return "", Unreachable(err)
}
