package stack

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/liveroute/liveroute/test/programs"
)

// Traefik is one replica. Its fields are the addresses of its entry points.
type Traefik struct {
	*Process
	Web, WebSecure, TCP, API string
}

// IP returns the replica's address.
func (t *Traefik) IP() string {
	ip, _, _ := net.SplitHostPort(t.API)
	return ip
}

// StartTraefik starts a replica that watches the given namespaces, without a
// throttle. Without any, it does not read its own CRDs. Later flags override earlier ones. Call Ready before using it.
func StartTraefik(ctx context.Context, program programs.Program, kubeconfig string, namespaces []string, flags ...string) (*Traefik, error) {
	listen, err := addresses(8000, 8443, 5432, 8080)
	if err != nil {
		return nil, err
	}
	t := &Traefik{Web: listen[0], WebSecure: listen[1], TCP: listen[2], API: listen[3]}
	args := append([]string{
		"--entrypoints.web.address=" + t.Web, "--entrypoints.websecure.address=" + t.WebSecure,
		"--entrypoints.tcp.address=" + t.TCP, "--entrypoints.traefik.address=" + t.API,
		"--api.insecure=true", "--ping=true", "--providers.providersthrottleduration=0s",
		"--global.checknewversion=false", "--global.sendanonymoususage=false",
	}, flags...)
	if namespaces != nil {
		args = slices.Insert(args, 0, "--providers.kubernetescrd.namespaces="+strings.Join(namespaces, ","))
	}
	t.Process, err = StartProgram(ctx, program, []string{"KUBECONFIG=" + kubeconfig}, lastFlags(args)...)
	return t, err
}

// lastFlags keeps the last of each flag, where Traefik would join their values.
func lastFlags(args []string) []string {
	var kept []string
	at := map[string]int{}
	for _, arg := range args {
		name, _, _ := strings.Cut(strings.ToLower(arg), "=")
		if i, seen := at[name]; seen {
			kept[i] = arg
		} else {
			at[name], kept = len(kept), append(kept, arg)
		}
	}
	return kept
}

// Ready waits until the replica has read the cluster, which shows in its default certificate.
func (t *Traefik) Ready(ctx context.Context) error {
	return t.Await(ctx, func() error {
		page, err := Fetch(ctx, "https://"+t.WebSecure+"/", "")
		if err == nil && page.Certificate != "default.example" {
			return errors.New("it has not loaded the default certificate")
		}
		return err
	})
}

// ClientTLS trusts any certificate. It names a protocol, or a Traefik with a TLSRoute would hang up on an unknown host.
func ClientTLS(serverName string) *tls.Config {
	return &tls.Config{ServerName: serverName, InsecureSkipVerify: true, NextProtos: []string{"http/1.1"}}
}

// Page is a response.
type Page struct {
	Status int
	Header http.Header
	Body   string
	// Certificate is the common name of the server's certificate.
	Certificate string
}

// Fetch sends a GET on a new connection, trusts any certificate, and follows no redirect. host may be empty.
// headers are names and values in turn.
func Fetch(ctx context.Context, url, host string, headers ...string) (Page, error) {
	ctx, cancel := context.WithTimeout(ctx, 20*time.Second)
	defer cancel()
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return Page{}, err
	}
	if host != "" {
		req.Host = host
	}
	for pair := range slices.Chunk(headers, 2) {
		req.Header[pair[0]] = []string{pair[1]}
	}
	resp, err := (&http.Transport{DisableKeepAlives: true, TLSClientConfig: ClientTLS(host)}).RoundTrip(req)
	if err != nil {
		return Page{}, err
	}
	defer func() { _ = resp.Body.Close() }()
	body, err := io.ReadAll(resp.Body)
	page := Page{Status: resp.StatusCode, Header: resp.Header, Body: string(body)}
	if resp.TLS != nil {
		page.Certificate = resp.TLS.PeerCertificates[0].Subject.CommonName
	}
	return page, err
}

func (p Page) String() string { return fmt.Sprintf("%d %.200s", p.Status, strings.TrimSpace(p.Body)) }
