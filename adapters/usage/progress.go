package usage

import (
	"fmt"
	"io"
	"os"
	"time"

	"golang.org/x/term"

	"github.com/tokenstamp/tokenstamp/internal/files"
	"github.com/tokenstamp/tokenstamp/internal/show"
)

// eraseLine takes a terminal's cursor back to the start of an empty line.
const eraseLine = "\r\x1b[K"

// A Progress tells the user how far a long run is: on one line of a terminal, or else in a line now and then.
type Progress struct {
	out        io.Writer
	isTerminal bool
	isShown    bool
	next       time.Time
}

// NewProgress returns one that stays silent through a short run.
func NewProgress(out io.Writer) *Progress {
	file, ok := out.(*os.File)
	p := &Progress{out: out, isTerminal: ok && term.IsTerminal(int(file.Fd()))}
	p.next = time.Now().Add(p.pause())
	return p
}

func (p *Progress) pause() time.Duration {
	if p.isTerminal {
		return 300 * time.Millisecond
	}
	return 3 * time.Second
}

// Show suits Source.Progress.
func (p *Progress) Show(doing string, done, total int64) {
	if time.Now().Before(p.next) {
		return
	}
	p.next, p.isShown = time.Now().Add(p.pause()), true
	line := fmt.Sprintf("%s: %s of %s MiB", doing, show.Comma(int(done/files.MiB)), show.Comma(int(total/files.MiB)))
	if p.isTerminal {
		fmt.Fprint(p.out, eraseLine, line)
	} else {
		fmt.Fprintln(p.out, line)
	}
}

// Clear takes the line off a terminal.
func (p *Progress) Clear() {
	if p.isTerminal && p.isShown {
		fmt.Fprint(p.out, eraseLine)
	}
}
