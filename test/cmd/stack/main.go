// Command stack runs liveroute with a real control plane and Traefik on this machine.
//
//	stack run       make one route, show it, and stay up
//	stack demo      the same, and exit
//	stack which P   install the pinned program P, and print its path
package main

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/signal"
	"syscall"

	"github.com/liveroute/liveroute/test/programs"
	"github.com/liveroute/liveroute/test/sandbox"
	"github.com/liveroute/liveroute/test/stack"
)

func main() {
	switch args := append(os.Args[1:], "", ""); args[0] {
	case "run", "demo":
		os.Exit(start(args[0] == "run"))
	case "which":
		os.Exit(stack.Report(which(args[1])))
	default:
		os.Exit(stack.Report(errors.New("usage: stack run | demo | which PROGRAM")))
	}
}

func which(name string) error {
	for _, p := range programs.Tools {
		if p.Name == name {
			path, err := programs.FromEnvironment().Path(context.Background(), p)
			fmt.Println(path)
			return err
		}
	}
	return fmt.Errorf("%q is not among %v", name, programs.Tools)
}

// doors are opened on the machine's loopback before the sandbox is entered, and
// lead to the function, Traefik and the API server inside it.
var doors = []string{"8080", "8000", "6443"}

func start(stay bool) int {
	var files []*os.File
	run := func(backend string) int {
		ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
		defer stop()
		d := demo{backend: backend, stay: stay}
		for _, file := range files {
			listener, err := net.FileListener(file)
			if err != nil {
				return stack.Report(err)
			}
			_ = file.Close()
			d.doors = append(d.doors, listener)
		}
		return stack.Report(d.run(ctx))
	}
	return stack.Main(stack.Plan{
		Programs: append(programs.ControlPlane, programs.Traefik3),
		Prepare: func(context.Context) (_ []*os.File, err error) {
			files, err = openDoors()
			return files, err
		},
		Outside: func(reason error) int {
			ip, err := sandbox.OwnAddress()
			if err != nil {
				return stack.Report(errors.Join(reason, err))
			}
			fmt.Printf("Note: %v. The sample backend uses this machine's own address, %s.\n", reason, ip)
			return run(ip + ":0")
		},
	}, func() int {
		for i := range doors {
			files = append(files, os.NewFile(uintptr(3+i), "door"))
		}
		return run(sandbox.NewIP() + ":8888")
	})
}

// openDoors takes the usual ports where they are free, and others where not.
func openDoors() ([]*os.File, error) {
	var files []*os.File
	for _, port := range doors {
		listener, err := stack.Listen("127.0.0.1:" + port)
		if err != nil {
			if listener, err = stack.Listen("127.0.0.1:0"); err != nil {
				return nil, err
			}
		}
		file, err := listener.(*net.TCPListener).File()
		if err != nil {
			return nil, err
		}
		_ = listener.Close()
		files = append(files, file)
	}
	return files, nil
}
