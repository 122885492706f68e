package gateway

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/liveroute/liveroute/events/route"
	"github.com/liveroute/liveroute/kube/probe"
)

// State is a class's Gateway, with the Service in front of its replicas.
type State struct {
	Ref
	implementation
	// Object and Service are nil if they do not exist.
	Object  *gatewayv1.Gateway
	Service *corev1.Service
	// noService says why no Service was found, where none is named, and noPod which of its endpoints is no pod.
	noService, noPod error
	// podPorts holds the numbers on a replica, by the names of the Service's ports.
	podPorts map[string]int
}

// nameLabel is on the objects that a controller makes for a Gateway.
const nameLabel = "gateway.networking.k8s.io/gateway-name"

func (p *proxy) state(ctx context.Context) (State, error) {
	return p.states.Load(ctx, p.Gateway, time.Second, p.readState)
}

func (p *proxy) existingState(ctx context.Context) (State, error) {
	state, err := p.state(ctx)
	if err == nil && state.Object == nil {
		err = fmt.Errorf("the Gateway %s of LIVEROUTE_GATEWAY does not exist", state.Ref)
	}
	return state, err
}

func (p *proxy) readState(ctx context.Context) (State, error) {
	s := State{Ref: p.Gateway}
	var labelled []*corev1.Service
	var reads errgroup.Group
	reads.Go(func() error {
		exists, err := p.client.Get(ctx, Gateways, s.Namespace, s.Name, &s.Object)
		if exists {
			class := s.Object.Spec.GatewayClassName
			s.implementation, err = p.implementations.Load(ctx, "read a GatewayClass", class, time.Minute, func(ctx context.Context) (implementation, error) {
				return readImplementation(ctx, p.client, class)
			})
		}
		return err
	})
	reads.Go(func() (err error) {
		if p.ServiceName == "" {
			labelled, err = p.client.ServicesWith(ctx, s.Namespace, nameLabel+"="+s.Name)
		} else {
			s.Service, err = p.client.Service(ctx, p.ServiceNamespace, p.ServiceName)
		}
		return err
	})
	if err := reads.Wait(); err != nil {
		return s, err
	}
	if p.ServiceName == "" {
		s.Service, s.noService = s.chooseService(labelled)
	}
	if s.noService == nil {
		namespace, name := p.serviceIn(s)
		all, _ := p.client.CachedSlicesOf(ctx, namespace, name) // having none shows when they are asked
		if pods := probe.PodsIn(all); pods != nil {
			s.podPorts, s.noPod = pods[0].Ports, onlyPods(pods, name)
		}
	}
	return s, nil
}

// chooseService passes over those that are only for metrics or the like. It does not guess, since a replica that is not asked makes a ready false.
func (s State) chooseService(labelled []*corev1.Service) (*corev1.Service, error) {
	if len(labelled) > 1 {
		labelled = slices.DeleteFunc(slices.Clone(labelled), func(candidate *corev1.Service) bool {
			s.Service = candidate
			return !slices.ContainsFunc(value(s.Object).Spec.Listeners, func(l gatewayv1.Listener) bool { return s.servicePort(Listener(l)).Port != 0 })
		})
	}
	if len(labelled) != 1 {
		return nil, fmt.Errorf("namespace %s has %d Services with the label %s=%s and a listener's port; name the one of the Gateway's pods in LIVEROUTE_GATEWAY_SERVICE",
			s.Namespace, len(labelled), nameLabel, s.Name)
	}
	return labelled[0], nil
}

// checkUsable refuses a route that nothing could confirm.
func (s State) checkUsable(r route.Route) error {
	switch {
	case s.noService != nil || s.noPod != nil:
		return route.Unavailable.Errorf("%w", cmp.Or(s.noService, s.noPod))
	case r.Protocol == route.Passthrough && s.Listeners(r.Protocol, "") == nil:
		return route.Invalid.Errorf("passthrough: the Gateway %s has no listener with protocol TLS and tls.mode Passthrough", s.Ref)
	}
	return nil
}

// Replicas are the pods behind the Gateway's Service.
func (p *proxy) Replicas(ctx context.Context) (_ []probe.Replica, err error) {
	var s State
	if p.ServiceName == "" {
		if s, err = p.existingState(ctx); err != nil {
			return nil, err
		}
	}
	return p.replicasIn(ctx, s)
}

func (p *proxy) replicasIn(ctx context.Context, s State) ([]probe.Replica, error) {
	if s.noService != nil {
		return nil, s.noService
	}
	namespace, name := p.serviceIn(s)
	all, err := probe.ReplicasBehind(ctx, p.client, namespace, name)
	return all, cmp.Or(err, onlyPods(all, name))
}

func (p *proxy) serviceIn(s State) (namespace, name string) {
	if p.ServiceName != "" {
		return p.ServiceNamespace, p.ServiceName
	}
	return s.Service.Namespace, s.Service.Name
}

// onlyPods refuses any other endpoint, which may be a placeholder with a stranger's address.
func onlyPods(all []probe.Replica, service string) error {
	if i := slices.IndexFunc(all, func(r probe.Replica) bool { return !r.IsPod }); i >= 0 {
		return fmt.Errorf("the endpoint %s of the Gateway's Service %s is no pod, so it is not asked; liveroute cannot confirm routes on a Gateway that runs on the nodes or outside the cluster", all[i].IP, service)
	}
	return nil
}
