package routing

import (
	"strings"
	"testing"
	"time"

	"github.com/liveroute/liveroute/function/internal/settings"
	"github.com/liveroute/liveroute/kube/record"
)

func TestQuotas(t *testing.T) {
	tenant := &settings.Tenant{MaxRoutes: 3, MaxServices: 5}
	fresh := func(id string, services int) growth { return growth{id, services, true, services > 0} }
	for name, tc := range map[string]struct {
		stored usage
		coming []growth
		growth growth
		want   string
	}{
		"the last route":                  {usage{"a": 1, "b": 1}, nil, fresh("c", 3), ""},
		"one route too many":              {usage{"a": 0, "b": 0, "c": 0}, nil, fresh("d", 0), "maxRoutes"},
		"one Service too many":            {usage{"a": 2}, nil, fresh("b", 4), "maxServices"},
		"a route on its way counts":       {usage{"a": 0, "b": 0}, []growth{fresh("c", 0)}, fresh("d", 0), "maxRoutes"},
		"but only once":                   {usage{"a": 2, "b": 2}, []growth{fresh("b", 2), fresh("c", 1)}, fresh("c", 1), ""},
		"a route that is written already": {usage{"a": 1, "b": 1, "c": 3}, nil, fresh("c", 3), ""},
		"a change counts its difference":  {usage{"a": 2, "b": 2}, nil, growth{"b", 3, false, true}, ""},
		"only what grows is held to it":   {usage{"a": 9}, nil, fresh("b", 0), ""},
	} {
		err := tc.growth.exceeds(tenant, tc.stored, tc.coming...)
		if (err == nil) != (tc.want == "") || (err != nil && !strings.Contains(err.Error(), tc.want)) {
			t.Errorf("%s: got %v, want %q", name, err, tc.want)
		}
	}
}

func TestOldestTombstones(t *testing.T) {
	marker := func(id string, expires int64, tombstone bool) *record.Record {
		return &record.Record{ID: id, Deleted: &record.Deletion{Keep: tombstone, Expires: time.Unix(expires, 0)}}
	}
	for keep, want := range map[int]string{1: "ba", 2: "a", 3: ""} {
		var got string
		// c stands in two namespaces, and d is a delete that is yet to be announced.
		for _, rec := range oldestTombstones([]*record.Record{marker("a", 1, true), marker("c", 4, true), marker("d", 0, false), marker("b", 3, true), marker("c", 2, true)}, keep) {
			got += rec.ID
		}
		if got != want {
			t.Errorf("keeping %d: got %q, want %q", keep, got, want)
		}
	}
}
