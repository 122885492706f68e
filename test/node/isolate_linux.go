package node

import (
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"

	"github.com/vishvananda/netlink"

	"github.com/liveroute/liveroute/test/sandbox"
	"github.com/liveroute/liveroute/test/stack"
)

// enterCgroups moves this process into the node's cgroups, and starts it again in a
// cgroup namespace whose root they are. Only a new start takes all threads along.
func enterCgroups(all []hierarchy) error {
	runtime.LockOSThread()
	self, err := os.Executable()
	for _, h := range all {
		err = errors.Join(err, joinCgroup(h.Dir))
	}
	if err = errors.Join(err, syscall.Unshare(syscall.CLONE_NEWCGROUP)); err != nil {
		return err
	}
	return syscall.Exec(self, os.Args, append(os.Environ(), enteredVariable+"=1"))
}

// kubeletWants are settings of the kernel that a kubelet insists on. It is shown copies.
var kubeletWants = map[string]string{"vm/overcommit_memory": "1", "vm/panic_on_oom": "0", "kernel/panic": "10", "kernel/panic_on_oops": "1",
	"kernel/keys/root_maxkeys": "1000000", "kernel/keys/root_maxbytes": "25000000"}

// isolateFiles makes all that a node writes vanish with it, and the kernel's settings read-only but for the network's.
// The folder system is laid over /usr.
func isolateFiles(system string, cgroups []hierarchy) (err error) {
	mount := func(source, target, kind string, flags uintptr, data string) {
		if err == nil {
			if err = syscall.Mount(source, target, kind, flags, data); err != nil {
				err = fmt.Errorf("mounting %s: %w", target, err)
			}
		}
	}
	mount("", "/", "", syscall.MS_REC|syscall.MS_PRIVATE, "")
	mount("proc", "/proc", "proc", 0, "")
	mount("tmpfs", "/run", "tmpfs", 0, "mode=755")
	mount("overlay", "/usr", "overlay", syscall.MS_RDONLY, "lowerdir="+filepath.Join(system, "usr")+":/usr")
	for _, dir := range []string{"/var/lib", "/var/log"} {
		upper, work := filepath.Join(stateDir, "upper", dir), filepath.Join(stateDir, "work", dir)
		if err == nil {
			err = errors.Join(os.MkdirAll(upper, 0o755), os.MkdirAll(work, 0o755))
		}
		mount("overlay", dir, "overlay", 0, "lowerdir="+dir+",upperdir="+upper+",workdir="+work)
	}
	// A kubelet of the machine's own keeps its sockets and logs there.
	for _, dir := range []string{"/var/lib/kubelet", "/var/log/pods", "/var/log/containers"} {
		if err == nil {
			err = os.MkdirAll(dir, 0o755)
		}
		mount("tmpfs", dir, "tmpfs", 0, "mode=755")
	}
	mount("/proc/sys/net", "/proc/sys/net", "", syscall.MS_BIND, "")
	mount("/proc/sys", "/proc/sys", "", syscall.MS_BIND|syscall.MS_REC, "")
	mount("", "/proc/sys", "", syscall.MS_BIND|syscall.MS_REMOUNT|syscall.MS_RDONLY, "")
	for name, value := range kubeletWants {
		shown := filepath.Join(stateDir, strings.ReplaceAll(name, "/", "."))
		if err == nil {
			err = os.WriteFile(shown, []byte(value+"\n"), 0o644)
		}
		mount(shown, "/proc/sys/"+name, "", syscall.MS_BIND, "")
	}
	mount("sysfs", "/sys", "sysfs", syscall.MS_RDONLY, "")
	if err == nil {
		err = mountCgroups(cgroups)
	}
	mount("", "/", "", syscall.MS_REC|syscall.MS_SHARED, "") // among the node's own processes, since all was private
	return err
}

// makeNetwork gives the node its address. Each pod gets a link of its own, so no
// neighbour remembers an address's last holder. No route leads out.
func makeNetwork() error {
	lo, err := netlink.LinkByName("lo")
	if err != nil {
		return err
	}
	address, _ := netlink.ParseAddr(IP + "/32")
	services, _ := netlink.ParseIPNet(sandbox.ServiceRange)
	// kube-proxy's rules apply only to a packet that has some route.
	link := &netlink.Veth{LinkAttrs: netlink.LinkAttrs{Name: "services", Flags: net.FlagUp}, PeerName: "nowhere"}
	return errors.Join(syscall.Sethostname([]byte(stack.NodeName)), netlink.LinkSetUp(lo),
		netlink.LinkAdd(link), netlink.LinkSetUp(&netlink.Veth{LinkAttrs: netlink.LinkAttrs{Name: link.PeerName}}), netlink.AddrAdd(link, address),
		netlink.RouteAdd(&netlink.Route{LinkIndex: link.Index, Dst: services, Scope: netlink.SCOPE_LINK}),
		os.WriteFile("/proc/sys/net/ipv4/ip_forward", []byte("1"), 0))
}
