package route

import (
	"bytes"
	"encoding/json"
	"math"
	"reflect"
)

// MaxBatch is how many entries a batch may have in all.
const MaxBatch = 1000

// Batch is many adds and deletes, which wait for the proxy together. Each succeeds or fails by itself.
type Batch struct {
	Add    []Route `json:"add,omitempty"`
	Delete []Ref   `json:"delete,omitempty"`
	// AddForHub adds routes as JupyterHub would. They get their error page from a Hub's own route that was there before.
	AddForHub []HubRoute `json:"addForHub,omitempty"`
}

// Len returns the number of entries.
func (b Batch) Len() int { return len(b.Add) + len(b.Delete) + len(b.AddForHub) }

// HubRoute is a route as it stands in configurable-http-proxy's listing.
type HubRoute struct {
	Key   string          `json:"key"`
	Entry json.RawMessage `json:"entry"`
}

// BatchAnswer has an Answer for each entry of a Batch, in the same place.
type BatchAnswer struct {
	Add       []Answer `json:"add"`
	Delete    []Answer `json:"delete"`
	AddForHub []Answer `json:"addForHub"`
}

// Answer is what came of one entry: a Problem, or else a Result.
type Answer struct {
	// Action is as in a Preview.
	Action  string   `json:"action,omitempty"`
	Result  *Result  `json:"result,omitempty"`
	Problem *Problem `json:"problem,omitempty"`
}

// RawBatch is a Batch whose entries are yet to be read, so that a mistake in one is its own.
type RawBatch struct {
	Add       []json.RawMessage `json:"add"`
	Delete    []json.RawMessage `json:"delete"`
	AddForHub []json.RawMessage `json:"addForHub"`
}

// ParseBatch splits a batch into its entries.
func ParseBatch(body []byte) (b RawBatch, _ error) {
	text, err := document(body, math.MaxInt) // an entry's depth is its own fault
	if err == nil {
		err = decode(bytes.TrimSpace(text), reflect.ValueOf(&b).Elem(), "")
	}
	if err == nil && len(b.Add)+len(b.Delete)+len(b.AddForHub) > MaxBatch {
		err = TooLarge.Errorf("the batch has more than %d entries; send several", MaxBatch)
	}
	return b, err
}
