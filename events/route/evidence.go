package route

import (
	"encoding/json"
	"slices"
	"strings"
)

// Evidence is a set of the ways in which a route was seen to be ready. In JSON it is a list of their names.
type Evidence uint8

// The kinds of evidence.
const (
	ByAPI     Evidence = 1 << iota // every replica's API shows the route
	ByTraffic                      // a request to every replica met the route
	ByProbe                        // its backends answered through every replica
)

var evidenceNames = []string{"api", "traffic", "probe"}

// Names returns the name of each kind in the set.
func (e Evidence) Names() []string {
	names := []string{}
	for i, name := range evidenceNames {
		if e&(1<<i) != 0 {
			names = append(names, name)
		}
	}
	return names
}

func (e Evidence) String() string { return strings.Join(e.Names(), ",") }

// MarshalJSON writes the names.
func (e Evidence) MarshalJSON() ([]byte, error) { return json.Marshal(e.Names()) }

// UnmarshalJSON reads the names, and leaves out those of a later version.
func (e *Evidence) UnmarshalJSON(text []byte) error {
	var names []string
	err := json.Unmarshal(text, &names)
	*e = 0
	for i, name := range evidenceNames {
		if slices.Contains(names, name) {
			*e |= 1 << i
		}
	}
	return err
}
