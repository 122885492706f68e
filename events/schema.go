package events

import _ "embed"

// Schema is the JSON Schema of the events' data. Its $defs has an entry for each event type.
//
//go:embed schema.json
var Schema string
