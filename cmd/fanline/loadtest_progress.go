package main

import (
	"fmt"
	"io"
	"os"
	"sync"
	"time"

	"golang.org/x/term"

	"github.com/fanline/fanline/loadtest/page"
)

// loadtestProgress gives each stage a line. A terminal's line is kept up to date; a log gets another every 5 s.
type loadtestProgress struct {
	out      io.Writer
	terminal bool

	mu    sync.Mutex
	stage string
	shown time.Time
}

func (p *loadtestProgress) show(stage, detail string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	every := 5 * time.Second
	if p.terminal {
		every = 100 * time.Millisecond
	}
	if stage == p.stage && time.Since(p.shown) < every {
		return
	}
	line := page.Printable(stage)
	if detail != "" {
		line += ": " + detail
	}
	if !p.terminal {
		fmt.Fprintln(p.out, line)
	} else {
		if stage != p.stage && p.stage != "" {
			fmt.Fprintf(p.out, "\r\x1b[K%s\n", page.Printable(p.stage))
		}
		// A line that wrapped could not be drawn over.
		if width, _, err := term.GetSize(int(os.Stderr.Fd())); err == nil && width > 1 {
			line = fmt.Sprintf("%.*s", width-1, line)
		}
		fmt.Fprint(p.out, "\r\x1b[K", line)
	}
	p.stage, p.shown = stage, time.Now()
}

func (p *loadtestProgress) end() {
	if p.terminal {
		fmt.Fprint(p.out, "\r\x1b[K")
	}
	fmt.Fprintln(p.out)
}
