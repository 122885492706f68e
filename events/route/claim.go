package route

// Claim is a tenant's hold on a host or a TCP port of a class, as that tenant sees it.
type Claim struct {
	Class string `json:"class"`
	Host  string `json:"host,omitempty"`
	Port  int    `json:"port,omitempty"`
	// Owned is false if the tenant holds only Paths, on another's host.
	Owned bool `json:"owned"`
	// Reserved is set if the claim outlasts its routes.
	Reserved bool `json:"reserved"`
	// Depth above 0 opens the host: paths of that many segments are claimed apart.
	Depth int      `json:"depth"`
	Paths []string `json:"paths,omitempty"`
	// Address is the class's IP or name, for DNS.
	Address string `json:"address,omitempty"`
}
