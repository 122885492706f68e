// Package api reads what a Traefik replica says of itself, and works out which of its routers takes a request.
package api

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"

	jsoniter "github.com/json-iterator/go"
	"k8s.io/apimachinery/pkg/util/version"

	"github.com/liveroute/liveroute/kube/fair"
	"github.com/liveroute/liveroute/kube/probe"
)

const (
	// callTimeout tells a frozen replica from a busy one.
	callTimeout = 2 * time.Second
	maxAnswer   = 64 << 20
	everyPage   = "per_page=1000000"
	// setupFresh is how long an answer holds that only a restart can change. A replica takes longer to start and load its routes.
	setupFresh = 100 * time.Millisecond
)

// Client asks the API of any replica. Its errors are words to follow the replica's name.
type Client struct {
	http     *http.Client
	readings fair.Readings
	setup    fair.Cache[string, *answer]
	latest   fair.Cache[tableKey, Reading]
}

// NewClient returns a client that takes no proxy from the environment, since each replica must be dialled itself.
func NewClient() *Client {
	return &Client{http: &http.Client{
		Transport:     &http.Transport{MaxIdleConnsPerHost: 64, IdleConnTimeout: time.Minute},
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}
}

// errAbsent is Traefik's own word that it has no such thing. A bare 404 is
// not: a replica with its API off answers that, and still serves.
var errAbsent = errors.New("not found")

func oddAnswer(what string) error {
	return fmt.Errorf("gave an answer that is not from Traefik's API (%s), as if that were off", what)
}

type answer struct {
	status int
	header http.Header
	body   []byte
}

// decode takes less than half the time of encoding/json, and each add waits for it to read a whole table.
var decode = jsoniter.ConfigCompatibleWithStandardLibrary.Unmarshal

// get decodes the answer to a call into v, and returns its headers.
func (c *Client) get(ctx context.Context, r probe.Replica, path string, v any) (http.Header, error) {
	var a *answer
	var err error
	url := r.API + "/api/" + path
	if strings.HasPrefix(path, "entrypoints") || strings.HasPrefix(path, "http/middlewares/") || path == "version" { // which every wait asks for
		a, err = c.setup.Load(fair.Outside(ctx), "ask", url, setupFresh, func(ctx context.Context) (*answer, error) { return c.fetch(ctx, url) })
	} else {
		a, err = c.fetch(ctx, url)
	}
	var refusal struct{ Message string }
	switch {
	case err != nil:
		return nil, probe.Unreachable(err)
	case a.status == http.StatusOK && decode(a.body, v) == nil:
		return a.header, nil
	case a.status == http.StatusNotFound && decode(a.body, &refusal) == nil && strings.Contains(refusal.Message, " not found"):
		return nil, errAbsent
	default:
		return nil, oddAnswer(fmt.Sprint(a.status, " ", http.StatusText(a.status)))
	}
}

func (c *Client) fetch(ctx context.Context, url string) (*answer, error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return nil, err
	}
	resp, err := c.http.Do(req)
	if err != nil {
		return nil, err
	}
	defer func() { _ = resp.Body.Close() }()
	body, err := io.ReadAll(io.LimitReader(resp.Body, maxAnswer))
	return &answer{resp.StatusCode, resp.Header, body}, err
}

// list reads all of one of the API's lists into v. query may be empty.
func (c *Client) list(ctx context.Context, r probe.Replica, path, query string, v any) error {
	header, err := c.get(ctx, r, path+"?"+everyPage+"&"+query, v)
	if errors.Is(err, errAbsent) || (err == nil && header.Get("X-Next-Page") != "1") {
		return oddAnswer("not a whole list")
	}
	return err
}

// shared is for a dear question, which all who have it at the same time ask once.
func shared[T any](ctx context.Context, c *Client, key any, read func(context.Context) (T, error)) (T, error) {
	value, err := fair.Shared(fair.Outside(ctx), &c.readings, "ask", key, read)
	if ctx.Err() != nil && errors.Is(err, ctx.Err()) {
		err = probe.Unreachable(ctx.Err())
	}
	return value, err
}

func section(tcp bool) string {
	if tcp {
		return "tcp"
	}
	return "http"
}

// ErrNoRelease is in the error for a version such as "dev".
var ErrNoRelease = errors.New("which is not a release")

// Version returns the version of Traefik that a replica runs.
func (c *Client) Version(ctx context.Context, r probe.Replica) (*version.Version, error) {
	var answer struct{ Version string }
	if _, err := c.get(ctx, r, "version", &answer); err != nil {
		return nil, err
	}
	v, err := version.ParseGeneric(answer.Version)
	if err != nil {
		return nil, fmt.Errorf("reports version %q, %w", answer.Version, ErrNoRelease)
	}
	return v, nil
}
