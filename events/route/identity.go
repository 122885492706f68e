package route

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"regexp"
	"strings"
)

// Identity is what makes two routes the same route. Its fields are in normal form.
type Identity struct {
	Class    string
	Protocol Protocol
	Host     string
	Path     string
	Port     int
}

// Identity returns the identity of a route in normal form.
func (r Route) Identity() Identity {
	return Identity{Class: r.Class, Protocol: r.Protocol, Host: r.Host, Path: r.Path, Port: r.Port}
}

// ID returns the protocol's initial and 92 bits of a hash of the identity. The
// initial tells which kind of object holds a route that is named by id alone.
// Stored objects are named from it, so it can never change.
func (i Identity) ID() string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%s\x00%s\x00%s\x00%s\x00%d", i.Class, i.Protocol, i.Host, DecodePath(i.Path), i.Port))
	return string(i.Protocol[:1]) + hex.EncodeToString(sum[:])[:23]
}

// String names the route for people.
func (i Identity) String() string {
	if i.Protocol == TCP {
		return fmt.Sprintf("port %d", i.Port)
	}
	return i.Host + i.Path
}

var idPattern = regexp.MustCompile(`^[hpt][0-9a-f]{23}$`)

// ValidID reports whether id has the form of a route's id.
func ValidID(id string) bool { return idPattern.MatchString(id) }

// ProtocolOf returns the protocol of the route with a valid id.
func ProtocolOf(id string) Protocol {
	switch id[0] {
	case 'p':
		return Passthrough
	case 't':
		return TCP
	default:
		return HTTP
	}
}

// Defaults fill in what a caller leaves out.
type Defaults struct {
	Host      string
	Namespace string
	Class     string
}

// Ref names a route by its id, by its identity, or by both. In a listing it is
// a filter, where an empty field matches every route.
type Ref struct {
	ID        string   `json:"id,omitempty"`
	Host      string   `json:"host,omitempty"`
	Path      string   `json:"path,omitempty"`
	Port      int      `json:"port,omitempty"`
	Protocol  Protocol `json:"protocol,omitempty"`
	Namespace string   `json:"namespace,omitempty"`
	Class     string   `json:"class,omitempty"`
}

// Resolve returns the route that ref names: its ID, its identity if ref spells
// that out, and its namespace only if ref names one.
func (ref Ref) Resolve(d Defaults) (Result, error) {
	id := strings.ToLower(strings.TrimSpace(ref.ID))
	if id != "" && !ValidID(id) {
		return Result{}, Invalid.Errorf("id %s is not a route's id", Quote(id)).In("id")
	}
	r := Route{Host: ref.Host, Path: ref.Path, Port: ref.Port, Protocol: ref.Protocol, Namespace: ref.Namespace, Class: ref.Class}
	d.Namespace = ""
	if strings.TrimSpace(r.Host+r.Path) == "" && r.Port == 0 {
		if id == "" {
			return Result{}, Invalid.Errorf(`name the route by its id, or by its path, host or port; the root route's path is "/"`)
		}
		r = Route{Namespace: r.Namespace, Class: r.Class}
		err := r.normalizePlace(Defaults{})
		return Result{ID: id, Route: r}, err
	}
	if id != "" {
		d.Host = "" // a result without a host names a route without one
	}
	if err := r.normalizeIdentity(d); err != nil {
		return Result{}, err
	}
	if id != "" && id != r.Identity().ID() {
		named := Quote(r.Identity().String())
		return Result{}, Invalid.Errorf("id %s is not the id of %s; give one or the other", id, named).In("id")
	}
	return Result{ID: r.Identity().ID(), Route: r}, nil
}

// Filter returns a test for the routes in normal form that ref selects.
func (ref Ref) Filter() (func(Route) bool, error) {
	host, err := NormalHost("host", ref.Host)
	if err != nil {
		return nil, inField(err, "host")
	}
	var path string
	if ref.Path != "" {
		if path, err = NormalPath("path", ref.Path); err != nil {
			return nil, inField(err, "path")
		}
	}
	var protocol Protocol
	if ref.Protocol != "" {
		if protocol, err = normalProtocol(ref.Protocol); err != nil {
			return nil, err
		}
	}
	return func(r Route) bool {
		return selects(host, r.Host) && selects(path, r.Path) && selects(protocol, r.Protocol) &&
			selects(ref.Port, r.Port) && selects(ref.Namespace, r.Namespace) && selects(ref.Class, r.Class) &&
			(ref.ID == "" || ref.ID == r.Identity().ID())
	}, nil
}

func selects[T comparable](want, have T) bool {
	var unset T
	return want == unset || want == have
}
