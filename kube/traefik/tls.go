package traefik

import (
	"cmp"
	"context"
	"slices"
)

// EntryPointTLS is the TLS that some entry points give a router without any of its own.
type EntryPointTLS struct {
	// Everywhere is set if each of the entry points serves TLS by itself.
	Everywhere bool `json:"everywhere,omitempty"`
	// Options are those that the entry points name, each once.
	Options      []string `json:"options,omitempty"`
	CertResolver string   `json:"certResolver,omitempty"`
}

// EntryPointTLS returns the TLS of the named entry points on a replica. It is
// nil if they name no options and no resolver, so that a router has nothing to lose.
func (f *Fleet) EntryPointTLS(ctx context.Context, r Replica, names []string) (*EntryPointTLS, error) {
	var list []struct {
		Name string
		HTTP struct {
			TLS *struct{ Options, CertResolver string }
		}
	}
	if err := f.List(ctx, r, "entrypoints", "", &list); err != nil {
		return nil, err
	}
	var found EntryPointTLS
	withTLS := 0
	for _, e := range list {
		tls := e.HTTP.TLS
		if tls == nil || !slices.Contains(names, e.Name) {
			continue
		}
		withTLS++
		found.CertResolver = cmp.Or(found.CertResolver, tls.CertResolver)
		if tls.Options != "" && tls.Options != "default" && !slices.Contains(found.Options, tls.Options) {
			found.Options = append(found.Options, tls.Options)
		}
	}
	if found.Options == nil && found.CertResolver == "" {
		return nil, nil
	}
	found.Everywhere = withTLS == len(names)
	return &found, nil
}
