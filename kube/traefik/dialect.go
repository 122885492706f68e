package traefik

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/version"

	"github.com/liveroute/liveroute/events/route"
	"github.com/liveroute/liveroute/internal/replicas"
)

// Dialect is how a Traefik version reads a request's path before matching it.
type Dialect string

// The dialects.
const (
	// Plain is for a path that every version reads alike.
	Plain Dialect = ""
	// Decoded is for Traefik before 2.11.25 and 3.4.1, which undoes every escape.
	Decoded Dialect = "decoded"
	// Escaped is for later versions, where a reserved character and its escape differ.
	Escaped Dialect = "escaped"
	// Mixed is for replicas of both kinds, as during an upgrade.
	Mixed Dialect = "mixed"
)

// reserved holds the characters that a client may send either raw or escaped.
const reserved = "!$&'()*+,:;=@[]"

// clients holds, for well-known URL encoders, the reserved characters they leave raw.
var clients = []string{
	reserved,        // browsers
	"!$&'()*+,:;=@", // encodeURI
	"$&+,:;=@",      // Go's URL.String
	"$&+:=@",        // Go's PathEscape, and our normal form
	"!'()*",         // encodeURIComponent
	"@",             // JupyterHub
	"",              // Python's quote
}

// Sensitive reports whether the rule for a path depends on Traefik's version.
func Sensitive(path string) bool {
	return strings.ContainsAny(route.DecodePath(path), reserved+"?#%{}")
}

// HasBraces reports whether the v2 rule syntax would take a path for a pattern.
func HasBraces(path string) bool { return strings.ContainsAny(route.DecodePath(path), "{}") }

// spellings returns each form in which Traefik may see a decoded path.
func (d Dialect) spellings(path string) []string {
	if d == Plain || d == Decoded {
		return []string{path}
	}
	var all []string
	if d == Mixed {
		all = append(all, path)
	}
	for _, raw := range rawSets(path) {
		var s strings.Builder
		for _, c := range []byte(path) {
			if strings.IndexByte(reserved+"?#%", c) >= 0 && strings.IndexByte(raw, c) < 0 {
				fmt.Fprintf(&s, "%%%02X", c)
			} else {
				s.WriteByte(c)
			}
		}
		all = append(all, s.String())
	}
	slices.Sort(all)
	return slices.Compact(all)
}

// rawSets returns every choice of which reserved characters in path stay raw,
// or the choices of known clients where that would make the rule too long.
func rawSets(path string) []string {
	sets := []string{""}
	for _, c := range reserved {
		if !strings.ContainsRune(path, c) {
			continue
		}
		if len(sets) == 8 {
			return clients
		}
		for _, set := range slices.Clone(sets) {
			sets = append(sets, set+string(c))
		}
	}
	return sets
}

// dialectOf returns the dialect in which Traefik v matches path exactly.
func dialectOf(v *version.Version, path string) (Dialect, error) {
	if v.Major() < 3 && HasBraces(path) {
		return "", route.Invalid.Errorf("path holds a brace, which Traefik %s takes for a pattern; rename it, or use Traefik 3", v)
	}
	since := version.MustParseGeneric("3.4.1")
	if v.Major() < 3 {
		since = version.MustParseGeneric("2.11.25")
	}
	if v.AtLeast(since) {
		return Escaped, nil
	}
	// Such a rule would start to match another path once Traefik is upgraded.
	if strings.Contains(route.DecodePath(path), "%") {
		return "", route.Invalid.Errorf("path holds a literal %%, which Traefik %s cannot tell from an escape; rename it, or use Traefik %s or later", v, since)
	}
	return Decoded, nil
}

// Dialect returns the dialect in which every replica matches path exactly.
// It asks them only about a Sensitive path.
func (f *Fleet) Dialect(ctx context.Context, path string) (Dialect, error) {
	if !Sensitive(path) {
		return Plain, nil
	}
	all, err := f.Replicas(ctx)
	if err != nil {
		return "", route.Unavailable.Errorf("%w", err)
	}
	versions := make([]*version.Version, len(all))
	report := f.set.Ask(all, func(i int, r Replica) (seen replicas.Seen, err error) {
		versions[i], err = f.Version(ctx, r)
		return seen, err
	})
	// A silent replica is left out here: confirmation checks each one's version again.
	dialect := Plain
	for _, v := range versions {
		if v == nil {
			continue
		}
		d, err := dialectOf(v, path)
		if err != nil {
			return "", err
		}
		if dialect != Plain && dialect != d {
			d = Mixed
		}
		dialect = d
	}
	if dialect == Plain {
		return "", route.Unavailable.Errorf("the rule for this path depends on Traefik's version, and %s", report.Detail)
	}
	return dialect, nil
}

func (f *Fleet) checkDialect(ctx context.Context, r Replica, want Router) error {
	if want.Dialect == Plain {
		return nil
	}
	v, err := f.Version(ctx, r)
	if err != nil {
		return err
	}
	if d, err := dialectOf(v, want.Path); err != nil || (d != want.Dialect && want.Dialect != Mixed) {
		return fmt.Errorf("runs Traefik %s, which reads this path otherwise than its rule assumes; add the route again", v)
	}
	return nil
}
