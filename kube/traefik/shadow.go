package traefik

import "github.com/liveroute/liveroute/internal/routers"

// Table is a replica's HTTP routers, with other people's rules parsed.
type Table struct {
	ours   map[string]routers.Table // by tenant and id
	theirs routers.Table
}

// NewTable leaves out Traefik's own routers.
func NewTable(live []LiveRouter) Table {
	t := Table{ours: map[string]routers.Table{}}
	for _, r := range tableOf(live) {
		if tenant, id := r.Route(); id != "" {
			t.ours[tenant+"/"+id] = append(t.ours[tenant+"/"+id], r)
		} else if !r.Internal() {
			t.theirs = append(t.theirs, r)
		}
	}
	return t
}

func tableOf(live []LiveRouter) (table routers.Table) {
	for _, l := range live {
		table = append(table, routers.Reported(l.Name, l.RouterInfo))
	}
	return table
}

// Shadow returns the name of someone else's router that would get a plain GET
// meant for a route of ours, or nothing.
func (t Table) Shadow(m Mark, host, path string) string {
	for _, ours := range t.ours[m.Tenant+"/"+m.ID] {
		if rival := t.theirs.Rival(ours, ours.Using, host, routers.Below(path)); rival != nil {
			return rival.Name
		}
	}
	return ""
}
