package route

import "encoding/json"

// The HTTP API's answers, besides Result, Claim and Problem.

// Listing is a tenant's routes.
type Listing struct {
	Routes []Result `json:"routes"`
	// Warnings name the records that could not be read.
	Warnings []string `json:"warnings,omitempty"`
	// Continue is set on a page that is not the last, and asks for the next.
	Continue string `json:"continue,omitempty"`
}

// Preview is what a request would do.
type Preview struct {
	// Action is create, replace, delete or none.
	Action string `json:"action"`
	Route  Result `json:"route"`
	// Objects are the route's objects afterwards, or those that a delete removes.
	// New children get other random names when they are really written.
	Objects []json.RawMessage `json:"objects"`
}

// SweepReport is what a sweep did.
type SweepReport struct {
	// Complete is false if time ran out, or a namespace could not be read.
	Complete bool     `json:"complete"`
	Checked  int      `json:"checked"`
	Repaired []string `json:"repaired"`
	Removed  []string `json:"removed"`
	Orphans  int      `json:"orphans"`
	Markers  int      `json:"markers"`
	Claims   int      `json:"claims"`
	// Format is the stored format that the instance which swept brings routes to.
	Format   int      `json:"format,omitempty"`
	Warnings []string `json:"warnings,omitempty"`
}

// Diagnosis is what the doctor found.
type Diagnosis struct {
	Findings []Finding `json:"findings"`
	Canaries []Canary  `json:"canaries"`
	// Echo is set if an event went through the broker and came back.
	Echo *Echo `json:"echo,omitempty"`
}

// Echo is how long an event took from the function, through its broker, to the function.
type Echo struct {
	Milliseconds int64 `json:"ms"`
}

// Finding is something that makes routes fail or crawl.
type Finding struct {
	Check string `json:"check"`
	// Severity is error where routes fail, and otherwise warning.
	Severity string `json:"severity"`
	Detail   string `json:"detail"`
	Fix      string `json:"fix"`
}

// Canary is how long a trial route took in a class, in milliseconds.
type Canary struct {
	Class    string `json:"class"`
	Replicas int    `json:"replicas"`
	Add      int64  `json:"addMs"`
	Change   int64  `json:"changeMs"`
	Delete   int64  `json:"deleteMs"`
	// ConfirmedBy is the evidence that the class's routes get, and Detail says why not more.
	ConfirmedBy Evidence `json:"confirmedBy,omitempty"`
	Detail      string   `json:"detail,omitempty"`
	// Works names the features that were tried and served, on a proxy that may lack some. Each of the others is a finding.
	Works []string `json:"works,omitempty"`
}
