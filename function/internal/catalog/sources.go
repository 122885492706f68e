package catalog

import (
	"context"
	"encoding/base64"
	"maps"
	"slices"
	"strconv"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/liveroute/liveroute/events/route"
	"github.com/liveroute/liveroute/function/internal/settings"
	"github.com/liveroute/liveroute/kube"
	"github.com/liveroute/liveroute/kube/record"
)

// selectionsFor returns what to ask the API server for, to get the routes that a valid filter selects and few others.
func selectionsFor(all *settings.Settings, t *settings.Tenant, filter route.Ref) (selections []record.Selection) {
	host, _ := route.NormalHost("", filter.Host)
	path, _ := route.NormalPath("", filter.Path)
	classes := slices.Sorted(maps.Keys(all.Classes)) // a route outlasts the tenant's right to its class
	if filter.Class != "" {
		classes = []string{filter.Class}
	}
	add := func(s record.Selection) {
		s.Tenant = t.Name
		selections = append(selections, s)
	}
	var usual []record.ClaimKey
	for _, class := range classes {
		id := route.Identity{Class: class, Protocol: route.HTTP, Host: host, Path: path}
		switch key := record.ClaimOf(id); {
		case filter.ID != "":
		case filter.Port != 0:
			add(record.Selection{ID: route.Identity{Class: class, Protocol: route.TCP, Port: filter.Port}.ID()})
		case host != "" && (filter.Path != "" || filter.Protocol == route.Passthrough):
			if filter.Protocol == route.Passthrough {
				id.Protocol, id.Path = route.Passthrough, ""
			}
			usual = append(usual, key)
			add(record.Selection{ID: id.ID()})
		case host != "":
			usual = append(usual, key)
			add(record.Selection{Claim: &key})
		case filter.Path != "":
			for _, id.Host = range slices.Compact([]string{"", t.Host}) {
				usual = append(usual, record.ClaimOf(id))
				add(record.Selection{ID: id.ID()})
			}
		}
	}
	switch {
	case route.ValidID(filter.ID):
		add(record.Selection{ID: filter.ID})
	case usual != nil && host != "":
		if all.Claims { // the settings file may once have had another class
			add(record.Selection{Labels: record.NotUnder(usual...) + "," + record.HostSelector(host)})
		}
	case usual != nil: // the path may be on any other host too
		for _, labels := range record.PathSelectors(path) {
			add(record.Selection{Labels: record.NotUnder(usual...) + "," + labels})
		}
	case selections == nil && filter.ID == "":
		add(record.Selection{})
	}
	return selections
}

// listSource is the records that one listing of the API server gives.
type listSource struct {
	scope     string
	selection record.Selection
	kind      kube.Resource
}

func (c *Catalog) sourcesOf(t *settings.Tenant, filter route.Ref, selections []record.Selection) (sources []listSource) {
	scopes := settings.Scopes(t)
	if filter.Namespace != "" {
		scopes = []string{filter.Namespace}
	}
	for _, scope := range scopes {
		for _, selection := range selections {
			selection.OnlyHTTP = filter.Path != ""
			for _, kind := range c.Store.Kinds(scope, selection) {
				sources = append(sources, listSource{scope, selection, kind})
			}
		}
	}
	return sources
}

// continueToken is where a page ended: in which source, and where the API server goes on there.
type continueToken struct {
	source int
	from   string
}

func (t continueToken) String() string {
	return base64.RawURLEncoding.EncodeToString([]byte(strconv.Itoa(t.source) + " " + t.from))
}

var errContinue = route.Invalid.Errorf("continue is not what the last page of this listing gave; begin again without it")

func parseContinue(token string, sources int) (b continueToken, _ error) {
	if token == "" {
		return b, nil
	}
	text, decodeErr := base64.RawURLEncoding.DecodeString(token)
	number, from, _ := strings.Cut(string(text), " ")
	source, err := strconv.Atoi(number)
	if decodeErr != nil || err != nil || source < 0 || source >= sources {
		return b, errContinue
	}
	return continueToken{source, from}, nil
}

// readSources visits the tenant's records on all sources or, with a limit, on one page. next is empty if there are no more.
func (c *Catalog) readSources(ctx context.Context, t *settings.Tenant, sources []listSource, q Query, visit func(*record.Record)) (unreadable []record.Unreadable, next string, _ error) {
	at, err := parseContinue(q.Continue, len(sources))
	if err != nil {
		return nil, "", err
	}
	for read := 0; at.source < len(sources); {
		if q.Limit > 0 && read >= q.Limit {
			return unreadable, at.String(), nil
		}
		source := sources[at.source]
		page := record.Page{Kind: source.kind, Namespace: source.scope, Size: max(q.Limit-read, 0), From: at.from}
		from, more, err := c.Store.RecordsOn(ctx, page, source.selection, func(rec *record.Record) {
			if read++; inScope(t, source.scope, rec.Namespace) {
				visit(rec)
			}
		})
		if apierrors.IsBadRequest(err) && q.Continue != "" {
			err = errContinue
		}
		if err != nil {
			return nil, "", err
		}
		unreadable = append(unreadable, unreadableIn(t, source.scope, more)...)
		if at.from = from; from == "" {
			at.source++
		}
	}
	return unreadable, "", nil
}
