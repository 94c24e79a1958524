package host_test

import (
	"context"
	"errors"
	"io"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/tokenstamp/tokenstamp/adapters/codex"
	"github.com/tokenstamp/tokenstamp/adapters/host"
	"github.com/tokenstamp/tokenstamp/compaction/runs"
	"github.com/tokenstamp/tokenstamp/compaction/settings"
)

func TestHandlerFailsOpen(t *testing.T) {
	const secret = "sk-proj-0123456789abcdefghijklmnopqrstuv"
	for reason, handle := range map[string]func(stop <-chan struct{}) error{
		"it refused [redacted]": func(<-chan struct{}) error { return errors.New("it refused\n" + secret) },
		"internal error: oops":  func(<-chan struct{}) error { panic("oops") },
		"no answer within 21s": func(stop <-chan struct{}) error {
			<-stop
			return nil
		},
	} {
		synctest.Test(t, func(t *testing.T) {
			stop := make(chan struct{})
			defer close(stop)
			h := codex.Host()
			h.Hook.Handle = func(context.Context, *host.Run) (any, error) { return nil, handle(stop) }
			s := &settings.Settings{DataDir: t.TempDir(), Timeout: time.Second}
			var reply strings.Builder
			h.Answer(t.Context(), host.Call{Event: []byte(`{"hook_event_name":"PreCompact"}`), Settings: func() (*settings.Settings, error) { return s, nil }, Stdout: &reply, Stderr: io.Discard})

			want := `{"continue":true,"systemMessage":"tokenstamp leaves this compaction to Codex: ` + reason + "\"}\n"
			if reply.String() != want {
				t.Errorf("got %s want %s", &reply, want)
			}
			if record, _ := runs.Last(s.DataDir, "codex"); record.Fallback != reason {
				t.Errorf("the history has %q, want %q", record.Fallback, reason)
			}
		})
	}
}
