package traefik

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/traefik/traefik/v3/pkg/config/runtime"
	"k8s.io/apimachinery/pkg/util/version"

	"github.com/liveroute/liveroute/internal/ask"
	"github.com/liveroute/liveroute/internal/share"
)

const (
	// callTimeout tells a frozen replica from a busy one.
	callTimeout = 2 * time.Second
	maxAnswer   = 64 << 20
	everyPage   = "per_page=1000000"
)

// errAbsent is Traefik's own word that it has no such thing. A bare 404 is
// not: a replica with its API off answers that, and still serves.
var errAbsent = errors.New("not found")

// LiveRouter is a router as Traefik's API reports it.
type LiveRouter struct {
	runtime.RouterInfo
	Name string `json:"name"`
}

// EntryPoint is an entry point as Traefik's API reports it.
type EntryPoint struct {
	Name    string `json:"name"`
	Address string `json:"address"`
	HTTP    struct {
		Redirections *struct {
			EntryPoint *struct {
				To       string `json:"to"`
				Priority int64  `json:"priority"`
			} `json:"entryPoint"`
		} `json:"redirections"`
	} `json:"http"`
}

// redirectsTo names where the entry point sends the requests for a router of
// the given priority, or is empty if it lets them through.
func (e EntryPoint) redirectsTo(priority int) string {
	if r := e.HTTP.Redirections; r != nil && r.EntryPoint != nil && r.EntryPoint.Priority >= int64(priority) {
		return r.EntryPoint.To
	}
	return ""
}

// OnlyRedirect returns where the named entry points redirect to if all of them
// do, for a router of the given priority, and otherwise nothing.
func OnlyRedirect(entryPoints map[string]EntryPoint, names []string, priority int) (to string) {
	for _, name := range names {
		if to = entryPoints[name].redirectsTo(priority); to == "" {
			break
		}
	}
	return to
}

func newHTTPClient() *http.Client {
	return &http.Client{
		// No proxy from the environment: each replica must be dialled itself.
		Transport:     &http.Transport{MaxIdleConnsPerHost: 64, IdleConnTimeout: time.Minute},
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
}

// answer is what a replica's API said.
type answer struct {
	status int
	header http.Header
	body   []byte
	asked  time.Time
}

// setupFresh is how long an answer holds that only a restart can change. A replica takes longer to start and load its routes.
const setupFresh = 100 * time.Millisecond

// get decodes the answer to an API call into v, and returns its headers.
func (f *Fleet) get(ctx context.Context, r Replica, path string, v any) (http.Header, error) {
	fetch := f.fetch
	if strings.HasPrefix(path, "entrypoints") || path == "version" {
		fetch = f.fetchSetup
	}
	a, err := fetch(ctx, r.API+"/api/"+path)
	var refusal struct{ Message string }
	switch {
	case err != nil:
		return nil, ask.Unreachable(err)
	case a.status == http.StatusOK && json.Unmarshal(a.body, v) == nil:
		return a.header, nil
	case a.status == http.StatusNotFound && json.Unmarshal(a.body, &refusal) == nil && strings.Contains(refusal.Message, " not found"):
		return nil, errAbsent
	default:
		return nil, oddAnswer(fmt.Sprint(a.status, " ", http.StatusText(a.status)))
	}
}

func (f *Fleet) fetch(ctx context.Context, url string) (*answer, error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return nil, err
	}
	asked := time.Now()
	resp, err := f.client.Do(req)
	if err != nil {
		return nil, err
	}
	defer func() { _ = resp.Body.Close() }()
	body, err := io.ReadAll(io.LimitReader(resp.Body, maxAnswer))
	return &answer{resp.StatusCode, resp.Header, body, asked}, err
}

// fetchSetup is fetch for a question that every wait has, and so shares.
func (f *Fleet) fetchSetup(ctx context.Context, url string) (*answer, error) {
	if known, ok := f.setup.Load(url); ok {
		return known.(*answer), nil
	}
	return share.Read(ctx, &f.readings, url, func(ctx context.Context) (*answer, error) {
		a, err := f.fetch(ctx, url)
		if err == nil && time.Since(a.asked) < setupFresh {
			f.setup.Store(url, a)
			time.AfterFunc(setupFresh-time.Since(a.asked), func() { f.setup.CompareAndDelete(url, a) })
		}
		return a, err
	})
}

func oddAnswer(what string) error {
	return fmt.Errorf("gave an answer that is not from Traefik's API (%s); turn the API on, on that port", what)
}

// List reads all of one of the API's lists into v. query may be empty.
func (f *Fleet) List(ctx context.Context, r Replica, path, query string, v any) error {
	header, err := f.get(ctx, r, path+"?"+everyPage+"&"+query, v)
	if errors.Is(err, errAbsent) || (err == nil && header.Get("X-Next-Page") != "1") {
		return oddAnswer("not a whole list")
	}
	return err
}

func section(tcp bool) string {
	if tcp {
		return "tcp"
	}
	return "http"
}

// Routers returns a replica's routers whose name or rule holds text. It costs
// Traefik a pass over its whole table.
func (f *Fleet) Routers(ctx context.Context, r Replica, tcp bool, text string) ([]LiveRouter, error) {
	var routers []LiveRouter
	if err := f.List(ctx, r, section(tcp)+"/routers", "search="+url.QueryEscape(text), &routers); err != nil {
		return nil, err
	}
	for _, router := range routers {
		if router.Router == nil {
			return nil, oddAnswer("a router without a rule")
		}
	}
	return routers, nil
}

// EntryPoints returns a replica's entry points by name.
func (f *Fleet) EntryPoints(ctx context.Context, r Replica) (map[string]EntryPoint, error) {
	var list []EntryPoint
	if err := f.List(ctx, r, "entrypoints", "", &list); err != nil {
		return nil, err
	}
	byName := make(map[string]EntryPoint, len(list))
	for _, e := range list {
		byName[e.Name] = e
	}
	return byName, nil
}

// Version returns the version of Traefik that a replica runs.
func (f *Fleet) Version(ctx context.Context, r Replica) (*version.Version, error) {
	var answer struct{ Version string }
	if _, err := f.get(ctx, r, "version", &answer); err != nil {
		return nil, err
	}
	v, err := version.ParseGeneric(answer.Version)
	if err != nil {
		return nil, fmt.Errorf("reports version %q, which is not a release", answer.Version)
	}
	return v, nil
}
