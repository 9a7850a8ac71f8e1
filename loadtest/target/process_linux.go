package target

import (
	"os/exec"
	"syscall"
)

// tieToParent has the child end if the generator is killed, and keeps a terminal's Ctrl-C from reaching it, so that
// the generator can stop it in order.
func tieToParent(command *exec.Cmd) {
	command.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGTERM, Setpgid: true}
}
