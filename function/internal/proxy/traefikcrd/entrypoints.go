package traefikcrd

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/liveroute/liveroute/internal/ask"
	"github.com/liveroute/liveroute/internal/routers"
	"github.com/liveroute/liveroute/kube/traefik"
)

// entryPoint adds to what traefik.EntryPoint reads.
type entryPoint struct {
	traefik.EntryPoint
	middlewares []string
	tls         *routers.TLS
	// escapes is nil if the entry point does not say which it allows.
	escapes map[string]bool
}

func (e *entryPoint) UnmarshalJSON(text []byte) error {
	var more struct {
		HTTP struct {
			Middlewares       []string
			TLS               *routers.TLS
			EncodedCharacters map[string]bool
		}
	}
	err := errors.Join(json.Unmarshal(text, &e.EntryPoint), json.Unmarshal(text, &more))
	e.middlewares, e.tls, e.escapes = more.HTTP.Middlewares, more.HTTP.TLS, more.HTTP.EncodedCharacters
	return err
}

func (e entryPoint) setup() setup {
	s := setup{tls: e.tls}
	if r := e.HTTP.Redirections; r != nil && r.EntryPoint != nil {
		s.redirectsTo = strconv.Quote(r.EntryPoint.To)
	}
	return s
}

// checkEscapes returns the fault of a path that the entry point is known to refuse.
func (e entryPoint) checkEscapes(path string) error {
	if denied := deniedEscape(path, e.escapes); e.escapes != nil && denied != "" {
		return refusesEscape(e.Name, denied)
	}
	return nil
}

func (c *byAPI) entryPoints(ctx context.Context, r traefik.Replica) (map[string]entryPoint, error) {
	var list []entryPoint
	if err := c.fleet.List(ctx, r, "entrypoints", "", &list); err != nil {
		return nil, err
	}
	byName := map[string]entryPoint{}
	for _, e := range list {
		byName[e.Name] = e
	}
	return byName, nil
}

// silentFor is how long an entry point that let a question time out is not asked.
const silentFor = time.Minute

var errStillSilent = errors.New("did not answer a short while ago")

// unlessSilent asks a door, unless it has lately let a question time out.
func (c *byAPI) unlessSilent(door ask.Door, question func() error) error {
	if at, ok := c.silent.Load(door.Address); ok && time.Since(at.(time.Time)) < silentFor {
		return fmt.Errorf("has the entry point %q, which %w", door.Name, errStillSilent)
	}
	err := question()
	if c.silent.Delete(door.Address); errors.Is(err, ask.ErrSilent) {
		c.silent.Store(door.Address, time.Now())
	}
	return err
}
