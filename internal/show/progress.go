package show

import (
	"fmt"
	"io"
	"os"
	"time"

	"golang.org/x/term"
)

// eraseLine takes a terminal's cursor back to the start of an empty line.
const eraseLine = "\r\x1b[K"

// A Progress tells the user how far a long run is: on one line of a terminal, or else in a line now and then.
// Its calls must not overlap.
type Progress struct {
	out        io.Writer
	isTerminal bool
	isShown    bool
	next       time.Time
}

// NewProgress returns one that stays silent through a short run.
func NewProgress(out io.Writer) *Progress {
	p := &Progress{out: out, isTerminal: IsTerminal(out)}
	p.next = time.Now().Add(p.pause())
	return p
}

func (p *Progress) pause() time.Duration {
	if p.isTerminal {
		return 300 * time.Millisecond
	}
	return 3 * time.Second
}

// Update reports one of many quick steps. Most are never shown.
func (p *Progress) Update(line string) {
	if !time.Now().Before(p.next) {
		p.Step(line)
	}
}

// Step reports a slow step at once. In a terminal it takes the place of the one before.
func (p *Progress) Step(line string) {
	p.next = time.Now().Add(p.pause())
	if !p.isTerminal {
		fmt.Fprintln(p.out, line)
		return
	}
	// Without wrapping, since only the last row of a wrapped line could be erased.
	fmt.Fprint(p.out, eraseLine, "\x1b[?7l", line, "\x1b[?7h")
	p.isShown = true
}

// Note writes a line that stays.
func (p *Progress) Note(line string) {
	p.Clear()
	fmt.Fprintln(p.out, line)
}

// Clear takes the last step off a terminal.
func (p *Progress) Clear() {
	if p.isShown {
		fmt.Fprint(p.out, eraseLine)
		p.isShown = false
	}
}

// IsTerminal reports whether a reader or a writer is a terminal.
func IsTerminal(stream any) bool {
	file, ok := stream.(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}
