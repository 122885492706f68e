package route

import (
	"slices"
	"strconv"
	"strings"
	"unicode"
)

// Allow says who may open a route, by the word of its class's login. Exactly one field is set.
type Allow struct {
	Users    []string `json:"users,omitzero"`
	Groups   []string `json:"groups,omitzero"`
	SignedIn bool     `json:"signedIn,omitempty"`
}

// MaxNames is how many users or groups a route may allow.
const MaxNames = 100

// String says who may enter, in one word. Without an Allow, that is anyone.
func (a *Allow) String() string {
	switch {
	case a == nil:
		return "anyone"
	case a.Users != nil:
		return "user:" + strings.Join(a.Users, ",user:")
	case a.Groups != nil:
		return "group:" + strings.Join(a.Groups, ",group:")
	}
	return "signed-in"
}

// Normalize refuses all that the login would read as more than was meant, and returns the names sorted, each once.
func (a Allow) Normalize() (_ *Allow, err error) {
	if a.Users, err = normalNames("users", a.Users); err != nil {
		return nil, err
	}
	if a.Groups, err = normalNames("groups", a.Groups); err != nil {
		return nil, err
	}
	switch named := a.Users != nil || a.Groups != nil; {
	case !named && !a.SignedIn:
		return nil, errAllowsNobody()
	case (named && a.SignedIn) || (a.Users != nil && a.Groups != nil):
		return nil, Invalid.Errorf("allow takes only one of users, groups and signedIn, since the login would demand all of them together")
	}
	return &a, nil
}

func errAllowsNobody() *Problem {
	return Invalid.Errorf("allow names nobody; give users, groups or signedIn, or leave allow out for a route that is open to anyone")
}

func normalNames(list string, given []string) (names []string, _ error) {
	switch {
	case given != nil && len(given) == 0:
		return nil, Invalid.Errorf("allow.%s is empty, which the login would read as everyone; name someone, or delete the route", list).In(list)
	case len(given) > MaxNames:
		return nil, TooLarge.Errorf("allow.%s has more than %d entries; use a group", list, MaxNames).In(list)
	}
	for i, name := range given {
		name = strings.TrimSpace(name)
		if fault := nameFault(name); fault != "" {
			return nil, Invalid.Errorf("allow.%s: the name %s %s", list, Quote(name), fault).In(list, strconv.Itoa(i))
		}
		names = append(names, name)
	}
	slices.Sort(names)
	return slices.Compact(names), nil
}

func nameFault(name string) string {
	switch {
	case name == "":
		return "is empty"
	case strings.Contains(name, ","):
		return "has a comma, so the login would read it as two"
	case strings.Contains(name, "*"):
		return "is a pattern, but names are matched letter for letter"
	case strings.ContainsFunc(name, unicode.IsControl):
		return "has a control character"
	}
	return ""
}

func (r *Route) normalizeAllow() (err error) {
	switch {
	case r.Allow == nil:
		return nil
	case r.Protocol != HTTP:
		err = Invalid.Errorf("allow needs protocol http, since no login can see into a %s connection", r.Protocol)
	case r.Probe != nil:
		err = Invalid.Errorf("allow and probe exclude each other, since no request may get around the login; give the pod a readiness probe")
	case r.Sticky:
		err = Invalid.Errorf("allow and sticky exclude each other, since no cookie gets past the login")
	default:
		r.Allow, err = r.Allow.Normalize()
	}
	return inField(err, "allow")
}
