package sandbox

import (
	"errors"
	"fmt"
	"os"
	"sync"
	"syscall"
)

var hostsFile = sync.OnceValues(func() (*os.File, error) {
	if !Inside() {
		return nil, errors.New("not inside a sandbox")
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
