package sandbox

import (
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"sync"
	"sync/atomic"
	"syscall"

	"github.com/vishvananda/netlink"
	"github.com/vishvananda/netns"
)

// Host is another network inside the sandbox, for a program whose ports are fixed.
// It reaches the sandbox's addresses and the other hosts over a bridge.
type Host struct {
	IP string
	ns netns.NsHandle
}

const gateway = "198.19.128.1"

var errOutside = errors.New("not inside a sandbox")

var bridge = sync.OnceValues(func() (netlink.Link, error) {
	if !Inside() {
		return nil, errOutside
	}
	// A bridge without an address of its own changes it as hosts come and go.
	link := &netlink.Bridge{LinkAttrs: netlink.LinkAttrs{Name: "hosts", HardwareAddr: net.HardwareAddr{2, 0, 0, 0, 0, 1}}}
	address, _ := netlink.ParseAddr(gateway + "/17")
	return link, errors.Join(netlink.LinkAdd(link), netlink.AddrAdd(link, address), netlink.LinkSetUp(link))
})

var hosts atomic.Uint32

// NewHost returns a host with an address of its own.
func NewHost() (*Host, error) {
	master, err := bridge()
	if err != nil {
		return nil, err
	}
	n := hosts.Add(1)
	h := &Host{IP: fmt.Sprintf("198.19.%d.%d", 129+n/250, n%250+1)}
	if err := visit(func() (err error) { h.ns, err = netns.New(); return err }); err != nil {
		return nil, err
	}
	pair := &netlink.Veth{
		LinkAttrs: netlink.LinkAttrs{Name: fmt.Sprint("host", n), MasterIndex: master.Attrs().Index, Flags: net.FlagUp},
		PeerName:  "eth0", PeerNamespace: netlink.NsFd(h.ns),
	}
	if err := netlink.LinkAdd(pair); err != nil {
		return nil, err
	}
	return h, h.within(func() error {
		lo, loErr := netlink.LinkByName("lo")
		eth, err := netlink.LinkByName("eth0")
		if err = errors.Join(err, loErr); err != nil {
			return err
		}
		address, _ := netlink.ParseAddr(h.IP + "/17")
		return errors.Join(netlink.LinkSetUp(lo), netlink.AddrAdd(eth, address), netlink.LinkSetUp(eth),
			netlink.RouteAdd(&netlink.Route{Gw: net.ParseIP(gateway)}))
	})
}

// visit runs a call that may change its thread's network, and then changes it back.
func visit(call func() error) error {
	return onStarter(func() error {
		home, err := netns.Get()
		if err != nil {
			return err
		}
		return errors.Join(call(), netns.Set(home), home.Close())
	})
}

func (h *Host) within(call func() error) error {
	return visit(func() error {
		if err := netns.Set(h.ns); err != nil {
			return err
		}
		return call()
	})
}

// Start starts a command in the host's network.
func (h *Host) Start(cmd *exec.Cmd) error { return h.within(cmd.Start) }

var hostsFile = sync.OnceValues(func() (*os.File, error) {
	if !Inside() {
		return nil, errOutside
	}
	file, err := os.CreateTemp("", "hosts-")
	if err != nil {
		return nil, err
	}
	_, err = file.WriteString("127.0.0.1 localhost\n")
	return file, errors.Join(err, file.Chmod(0o644), syscall.Mount(file.Name(), "/etc/hosts", "", syscall.MS_BIND, ""), os.Remove(file.Name()))
})

// AddName makes a name resolve inside the sandbox. Go programs that run
// already may take five seconds to see it.
func AddName(name, ip string) error {
	file, err := hostsFile()
	if err == nil {
		_, err = fmt.Fprintln(file, ip, name)
	}
	return err
}
