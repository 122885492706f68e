package target

import (
	"net/netip"
	"testing"
)

func TestReadClusterName(t *testing.T) {
	for host, want := range map[string]clusterName{
		"hub":                                  {service: "hub"},
		"svc":                                  {service: "svc"},
		"hub.jhub":                             {service: "hub", namespace: "jhub"},
		"hub.svc":                              {service: "hub", namespace: "svc"},
		"hub.jhub.svc":                         {service: "hub", namespace: "jhub", certain: true},
		"hub.jhub.svc.cluster.local":           {service: "hub", namespace: "jhub", certain: true},
		"ada.notebooks.jhub":                   {hostname: "ada", service: "notebooks", namespace: "jhub"},
		"ada.notebooks.jhub.svc.cluster.local": {hostname: "ada", service: "notebooks", namespace: "jhub", certain: true},
		"10-0-0-7.jhub.pod.cluster.local":      {ip: netip.MustParseAddr("10.0.0.7"), namespace: "jhub", certain: true},
		"fd00--7.jhub.pod":                     {ip: netip.MustParseAddr("fd00::7"), namespace: "jhub", certain: true},
		"127-0-0-1.jhub.pod":                   {certain: true},
		"ada.jhub.pod":                         {certain: true},
		"a.b.c.jhub.svc":                       {certain: true},
		"hub.cluster.local":                    {},
		"a.www.example.org":                    {},
		"":                                     {},
	} {
		if got := readClusterName(host); got != want {
			t.Errorf("%q: got %+v", host, got)
		}
	}
}
