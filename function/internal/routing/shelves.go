package routing

import (
	"context"
	"encoding/base64"
	"maps"
	"slices"
	"strconv"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/liveroute/liveroute/events/route"
	"github.com/liveroute/liveroute/function/internal/proxy"
	"github.com/liveroute/liveroute/function/internal/settings"
	"github.com/liveroute/liveroute/kube"
)

// selectionsFor returns what to ask the API server for, to get the routes that a valid filter selects and few others.
func selectionsFor(all *settings.Settings, t *settings.Tenant, filter route.Ref) (selections []kube.Selection) {
	host, _ := route.NormalHost("", filter.Host)
	path, _ := route.NormalPath("", filter.Path)
	classes := slices.Sorted(maps.Keys(all.Classes)) // a route outlasts the tenant's right to its class
	if filter.Class != "" {
		classes = []string{filter.Class}
	}
	add := func(s kube.Selection) {
		s.Tenant = t.Name
		selections = append(selections, s)
	}
	var usual []kube.ClaimKey
	for _, class := range classes {
		id := route.Identity{Class: class, Protocol: route.HTTP, Host: host, Path: path}
		switch key := kube.ClaimOf(id); {
		case filter.ID != "":
		case filter.Port != 0:
			add(kube.Selection{ID: route.Identity{Class: class, Protocol: route.TCP, Port: filter.Port}.ID()})
		case host != "" && (filter.Path != "" || filter.Protocol == route.Passthrough):
			if filter.Protocol == route.Passthrough {
				id.Protocol, id.Path = route.Passthrough, ""
			}
			usual = append(usual, key)
			add(kube.Selection{ID: id.ID()})
		case host != "":
			usual = append(usual, key)
			add(kube.Selection{Claim: &key})
		case filter.Path != "":
			for _, id.Host = range slices.Compact([]string{"", t.Host}) {
				usual = append(usual, kube.ClaimOf(id))
				add(kube.Selection{ID: id.ID()})
			}
		}
	}
	switch {
	case route.ValidID(filter.ID):
		add(kube.Selection{ID: filter.ID})
	case usual != nil && host != "":
		if all.Claims { // the file may once have had another class
			add(kube.Selection{Labels: kube.NotUnder(usual...) + "," + proxy.HostSelector(host)})
		}
	case usual != nil: // the path may be on any other host too
		for _, labels := range proxy.PathSelectors(path) {
			add(kube.Selection{Labels: kube.NotUnder(usual...) + "," + labels})
		}
	case selections == nil && filter.ID == "":
		add(kube.Selection{})
	}
	return selections
}

// shelf is the records that one listing of the API server gives.
type shelf struct {
	scope     string
	selection kube.Selection
	kind      kube.Resource
}

func (s *Service) shelvesOf(t *settings.Tenant, filter route.Ref, selections []kube.Selection) (shelves []shelf) {
	scopes := settings.Scopes(t)
	if filter.Namespace != "" {
		scopes = []string{filter.Namespace}
	}
	for _, scope := range scopes {
		for _, selection := range selections {
			selection.OnlyHTTP = filter.Path != ""
			for _, kind := range s.Kube.Kinds(scope, selection) {
				shelves = append(shelves, shelf{scope, selection, kind})
			}
		}
	}
	return shelves
}

// bookmark is where a page ended: on which shelf, and where the API server goes on there.
type bookmark struct {
	shelf int
	from  string
}

func (b bookmark) String() string {
	return base64.RawURLEncoding.EncodeToString([]byte(strconv.Itoa(b.shelf) + " " + b.from))
}

var errBookmark = route.Invalid.Errorf("continue is not what the last page of this listing gave; begin again without it")

func parseBookmark(token string, shelves int) (b bookmark, _ error) {
	if token == "" {
		return b, nil
	}
	text, decodeErr := base64.RawURLEncoding.DecodeString(token)
	number, from, _ := strings.Cut(string(text), " ")
	shelf, err := strconv.Atoi(number)
	if decodeErr != nil || err != nil || shelf < 0 || shelf >= shelves {
		return b, errBookmark
	}
	return bookmark{shelf, from}, nil
}

// readShelves visits the tenant's records on all shelves or, with a limit, on one page. next is empty if there are no more.
func (s *Service) readShelves(ctx context.Context, t *settings.Tenant, shelves []shelf, q Query, visit func(*kube.Record)) (unreadable []kube.Unreadable, next string, _ error) {
	at, err := parseBookmark(q.Continue, len(shelves))
	if err != nil {
		return nil, "", err
	}
	for read := 0; at.shelf < len(shelves); {
		if q.Limit > 0 && read >= q.Limit {
			return unreadable, at.String(), nil
		}
		shelf := shelves[at.shelf]
		page := kube.Page{Kind: shelf.kind, Namespace: shelf.scope, Size: max(q.Limit-read, 0), From: at.from}
		from, more, err := s.Kube.RecordsOn(ctx, page, shelf.selection, func(rec *kube.Record) {
			if read++; inScope(t, shelf.scope, rec.Namespace) {
				visit(rec)
			}
		})
		if apierrors.IsBadRequest(err) && q.Continue != "" {
			err = errBookmark
		}
		if err != nil {
			return nil, "", err
		}
		unreadable = append(unreadable, unreadableIn(t, shelf.scope, more)...)
		if at.from = from; from == "" {
			at.shelf++
		}
	}
	return unreadable, "", nil
}
