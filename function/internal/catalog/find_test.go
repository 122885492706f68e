package catalog

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/liveroute/liveroute/kube/record"
)

var stamped = time.Date(2026, 1, 1, 12, 0, 0, 0, time.UTC)

func recordIn(phase record.Phase) *record.Record {
	rec := &record.Record{Tenant: "t", Stamp: stamped}
	switch phase {
	case record.Absent:
		return &record.Record{}
	case record.Active:
		rec.Active = &record.Revision{}
	case record.Staging:
		rec.Active, rec.Staged = &record.Revision{}, &record.Revision{}
	default:
		rec.Deleted = &record.Deletion{Keep: phase == record.Tombstone}
	}
	return rec
}

func TestPickAmongNamespaces(t *testing.T) {
	for _, tc := range []struct {
		one, two record.Phase
		named    string
		want     string
	}{
		{record.Absent, record.Absent, "", "one absent"},
		{record.Absent, record.Absent, "two", "two absent"},
		{record.Absent, record.Active, "one", "two active stamped"},
		{record.Tombstone, record.Staging, "", "two staging stamped"},
		{record.Absent, record.Tombstone, "one", "one absent stamped"},
		{record.Absent, record.Deleting, "", "two deleting stamped"},
		{record.Active, record.Active, "two", "two active stamped one"},
	} {
		one, two := recordIn(tc.one), recordIn(tc.two)
		one.Namespace, two.Namespace = "one", "two"
		f := pick([]*record.Record{one, two}, "t", tc.named)
		got := fmt.Sprint(f.Namespace, " ", f.Phase(), map[bool]string{true: " stamped "}[f.Stamp.Equal(stamped)], f.AlsoIn)
		if strings.TrimSpace(got) != tc.want {
			t.Errorf("%+v: got %q", tc, got)
		}
	}
}

func TestAnotherTenantsRecordLooksAbsent(t *testing.T) {
	for _, phase := range []record.Phase{record.Active, record.Staging, record.Deleting, record.Tombstone} {
		if f := asSeenBy("other", recordIn(phase)); f.Phase() != record.Absent || !f.Stamp.IsZero() || f.OthersRoute != phase.Routed() || f.OthersMarker == phase.Routed() {
			t.Errorf("%s: got %+v", phase, f)
		}
	}
}
