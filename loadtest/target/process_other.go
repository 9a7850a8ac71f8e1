//go:build !linux

package target

import "os/exec"

// tieToParent does nothing where the kernel cannot end a child with its parent.
func tieToParent(*exec.Cmd) {}
