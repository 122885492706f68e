package traefik

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"sync/atomic"
	"unicode"

	"github.com/liveroute/liveroute/internal/routers"
)

const provider = "@kubernetescrd"

// naming is how a fleet was last seen to name routers. It only lets a look-up
// by name stand in for a search: a router is judged by its rule, never its name.
type naming struct {
	safe bool // the provider's safeNaming option
	// prefixes has an entry point's name and a hyphen for each copy that
	// Traefik splits off a router, and "" for the router itself.
	prefixes    []string
	entryPoints []string
}

func (want Router) name(safe bool) string {
	if safe {
		return fmt.Sprintf("%s_%s_%d%s", want.Namespace, want.Name, want.Index, provider)
	}
	sum := sha256.Sum256([]byte(want.Rule))
	return fmt.Sprintf("%s-%x%s", PlainName(want.TCP, want.Namespace+"-"+want.Name), sum[:10], provider)
}

// PlainName returns text as it stands in a router's name under the default naming.
func PlainName(tcp bool, text string) string {
	if tcp {
		return text
	}
	return strings.Join(strings.FieldsFunc(text, func(c rune) bool { return !unicode.IsLetter(c) && !unicode.IsNumber(c) }), "-")
}

func (f *Fleet) namingFor(want Router) *atomic.Pointer[naming] {
	if want.TCP {
		return &f.naming[1]
	}
	return &f.naming[0]
}

// find returns the routers that have the wanted rule: one, or one per entry
// point. With thorough set, a search backs up the look-up by name.
func (f *Fleet) find(ctx context.Context, r Replica, want Router, thorough bool) ([]LiveRouter, error) {
	if known := f.namingFor(want).Load(); known != nil && slices.Equal(known.entryPoints, want.EntryPoints) {
		// A restart may have split off a router for an entry point.
		if routers, err := f.lookUp(ctx, r, want, known); err != nil || !thorough || (routers != nil && want.covered(routers) == nil) {
			return routers, err
		}
	}
	return f.search(ctx, r, want)
}

func (f *Fleet) lookUp(ctx context.Context, r Replica, want Router, known *naming) ([]LiveRouter, error) {
	routers := make([]LiveRouter, len(known.prefixes))
	for i, prefix := range known.prefixes {
		_, err := f.get(ctx, r, section(want.TCP)+"/routers/"+url.PathEscape(prefix+want.name(known.safe)), &routers[i])
		switch {
		case errors.Is(err, errAbsent):
			return nil, nil
		case err != nil:
			return nil, err
		case routers[i].Router == nil:
			return nil, oddAnswer("a router without a rule")
		case routers[i].Rule != want.Rule:
			return nil, nil
		}
	}
	return routers, nil
}

// search finds the routers under any naming scheme, and learns the scheme from them.
func (f *Fleet) search(ctx context.Context, r Replica, want Router) ([]LiveRouter, error) {
	text := want.Rule
	if i := strings.LastIndex(text, routers.MarkStart); i >= 0 {
		text = text[i:]
	}
	routers, err := f.Routers(ctx, r, want.TCP, text)
	routers = slices.DeleteFunc(routers, func(have LiveRouter) bool {
		return have.Rule != want.Rule || !strings.HasSuffix(have.Name, provider)
	})
	if len(routers) > 0 {
		f.namingFor(want).Store(learn(want, routers))
	}
	return routers, err
}

func learn(want Router, routers []LiveRouter) *naming {
	for _, safe := range []bool{false, true} {
		n := &naming{safe: safe, entryPoints: want.EntryPoints}
		for _, have := range routers {
			if prefix, ok := strings.CutSuffix(have.Name, want.name(safe)); ok {
				n.prefixes = append(n.prefixes, prefix)
			}
		}
		if len(n.prefixes) == len(routers) {
			return n
		}
	}
	return nil
}
